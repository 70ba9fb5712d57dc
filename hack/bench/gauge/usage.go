// Package gauge has the instruments that the benchmarks share. They work on Linux only.
package gauge

import (
	"os/exec"
	"time"

	"github.com/prometheus/procfs"

	"github.com/unjam/unjam/internal/testbed"
)

const mebibyte = 1 << 20

// Usage is what a process has used since it started.
type Usage struct {
	CPUSeconds float64
	// PeakMiB is the high-water mark of resident memory, which includes the pages of the binary itself.
	PeakMiB float64
	// AnonymousMiB is what is resident now, without those pages.
	AnonymousMiB float64
}

// UsageOf reads a process that is running.
func UsageOf(process *testbed.Process) (Usage, error) {
	proc, err := procfs.NewProc(process.PID())
	if err != nil {
		return Usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return Usage{}, err
	}
	status, err := proc.NewStatus()
	return Usage{stat.CPUTime(), float64(status.VmHWM) / mebibyte, float64(status.RssAnon) / mebibyte}, err
}

// Run runs a command to its end. It samples the peak memory, since the kernel's account of a child starts from that of its parent.
func Run(command *exec.Cmd) (elapsed time.Duration, used Usage, err error) {
	start := time.Now()
	if err := command.Start(); err != nil {
		return 0, used, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	process, _ := procfs.NewProc(command.Process.Pid)
	for samples := time.Tick(10 * time.Millisecond); ; {
		select {
		case err := <-ended:
			used.CPUSeconds = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
			return time.Since(start), used, err
		case <-samples:
			status, _ := process.NewStatus() // It may have just ended.
			used.PeakMiB = max(used.PeakMiB, float64(status.VmHWM)/mebibyte)
		}
	}
}
