package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	logStart = "==== START logs for container "
	logEnd   = "==== END logs for container "
	// maxMarker leaves room for the longest names.
	maxMarker = 512
)

// logFilter leaves out the containers' logs that kubectl cluster-info dump prints between its lists.
type logFilter struct {
	in      *bufio.Reader
	midLine bool
	// err is returned again and again, since whoever peeks at the stream uses an error up.
	err error
}

func (f *logFilter) Read(p []byte) (n int, _ error) {
	if f.err == nil {
		n, f.err = f.readToNextLog(p)
	}
	return n, f.err
}

func (f *logFilter) readToNextLog(p []byte) (int, error) {
	for !f.midLine {
		head, err := f.in.Peek(len(logStart))
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if string(head) != logStart {
			break
		}
		if err := f.skipLog(); err != nil {
			return 0, err
		}
	}
	if _, err := f.in.Peek(1); err != nil || len(p) == 0 {
		return 0, err
	}
	chunk, _ := f.in.Peek(min(len(p), f.in.Buffered()))
	if end := bytes.Index(chunk, []byte("\n=")); end >= 0 {
		chunk = chunk[:end+1]
	}
	f.midLine = chunk[len(chunk)-1] != '\n'
	return f.in.Read(p[:len(chunk)])
}

// skipLog skips to the end marker of the same container, which does not start a line if the log's last is unfinished.
func (f *logFilter) skipLog() error {
	start, err := f.in.ReadSlice('\n')
	end := append([]byte(logEnd), bytes.TrimSpace(start[len(logStart):min(len(start), maxMarker)])...)
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		var chunk []byte
		chunk, err = f.in.Peek(f.in.Size())
		if at := bytes.Index(chunk, end); at >= 0 {
			_, _ = f.in.Discard(at)
			_, err = f.in.ReadSlice('\n')
			return err
		}
		// The marker may begin in the last few bytes.
		_, _ = f.in.Discard(max(len(chunk)-len(end), 1))
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
