package snapshot

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	bufferSize = 16 << 10

	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"
	tarMagic  = "ustar"
	// tarMagicAt is where tarMagic stands in the first header.
	tarMagicAt = 257
)

var errCutShort = errors.New("it is cut short")

// readStored reads a file as it is on disk, or standard input.
func (w *walker) readStored(src source, in io.Reader) {
	buffered := bufio.NewReaderSize(meter{w, src, in, &w.stored}, bufferSize)
	if file, ok := in.(*os.File); ok && hasMagic(buffered, 0, zipMagic) {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			w.stored += info.Size()
			w.note(src, w.readZip(src, file, info.Size()))
			return
		}
	}
	w.read(src, buffered)
}

// read goes by a file's content, since a pipe has no name and a download often has the wrong one.
func (w *walker) read(src source, in io.Reader) {
	buffered := bufio.NewReaderSize(in, bufferSize)
	if hasMagic(buffered, 0, gzipMagic) {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			w.note(src, err)
			return
		}
		buffered = bufio.NewReaderSize(meter{w, src, unpacked, &w.expanded}, bufferSize)
	}
	isTar := hasMagic(buffered, tarMagicAt, tarMagic+"\x00") || hasMagic(buffered, tarMagicAt, tarMagic+"  \x00")
	isZip, isGzip := hasMagic(buffered, 0, zipMagic), hasMagic(buffered, 0, gzipMagic)
	switch {
	case !isTar && !isZip && !isGzip:
		w.note(src, w.readText(src, buffered))
	case src.depth == maxDepth:
		w.note(src, errTooDeep)
	case isTar:
		w.note(src, w.readTar(src, buffered))
	case isZip:
		w.note(src, w.readZipStream(src, buffered))
	default:
		src.depth++
		w.read(src, buffered)
	}
}

func hasMagic(in *bufio.Reader, offset int, magic string) bool {
	head, _ := in.Peek(offset + len(magic))
	return len(head) > offset && string(head[offset:]) == magic
}

// note records the error, if any, that ended the reading of a file.
func (w *walker) note(src source, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	if err != nil {
		w.damage(src.String(), withoutPath(err))
	}
}

func (s source) member(name string, written time.Time) source {
	return source{name: s.name + "/" + strings.TrimPrefix(name, "./"), depth: s.depth + 1, written: written}
}

func (w *walker) readTar(src source, in io.Reader) error {
	archive := tar.NewReader(in)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a gzip stream comes after the end of the archive in it.
			_, err = io.Copy(io.Discard, in)
			return err
		}
		if err != nil {
			return err
		}
		member := src.member(header.Name, header.ModTime)
		if header.Typeflag != tar.TypeReg || isPassedOver(member.name) {
			continue
		}
		if _, sparse := header.PAXRecords["GNU.sparse.major"]; sparse || header.PAXRecords["GNU.sparse.size"] != "" {
			// The holes of a sparse file are a compression of their own.
			w.read(member, meter{w, member, archive, &w.expanded})
		} else {
			w.read(member, archive)
		}
	}
}

func (w *walker) readZipStream(src source, in io.Reader) error {
	content, err := io.ReadAll(io.LimitReader(in, maxBufferedZip+1))
	if err != nil {
		return err
	}
	if len(content) > maxBufferedZip {
		return errZipStream
	}
	return w.readZip(src, bytes.NewReader(content), int64(len(content)))
}

func (w *walker) readZip(src source, in io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(in, size)
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		// Windows PowerShell's Compress-Archive separates folders with backslashes.
		member := src.member(strings.ReplaceAll(file.Name, `\`, "/"), file.Modified)
		if file.Mode().IsRegular() && !isPassedOver(member.name) && w.ctx.Err() == nil {
			w.note(member, w.readZipped(member, file))
		}
	}
	return nil
}

func (w *walker) readZipped(src source, file *zip.File) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	w.read(src, meter{w, src, content, &w.expanded})
	return nil
}
