package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const stopTimeout = 15 * time.Second

// Process is a program that runs in the background until it, or its Cluster, is stopped.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // Set before exited is closed.
}

func (c *Cluster) startProcess(path string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(c.Dir, filepath.Base(path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own descriptor.

	cmd := exec.CommandContext(context.Background(), path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// In a group of its own it misses a terminal's Ctrl-C, so that Stop can end things in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &Process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	c.onStop(p.Kill)
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int {
	return p.cmd.Process.Pid
}

// Exited is closed once the process has ended, for whatever reason.
func (p *Process) Exited() <-chan struct{} {
	return p.exited
}

// Logs returns all that the process has printed so far.
func (p *Process) Logs() string {
	logs, err := os.ReadFile(p.log)
	if err != nil {
		return fmt.Sprintf("no logs: %v", err)
	}
	return string(logs)
}

// Stop sends SIGTERM, as a kubelet would. It fails unless the process exits promptly and with status 0.
func (p *Process) Stop() error {
	if err := p.signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
		return p.err
	case <-time.After(stopTimeout):
		return errors.Join(fmt.Errorf("%s ignored SIGTERM for %s", p.cmd.Path, stopTimeout), p.Kill())
	}
}

// Kill ends the process with no chance to clean up, and waits until it is gone.
func (p *Process) Kill() error {
	if err := p.signal(syscall.SIGKILL); err != nil {
		return err
	}
	<-p.exited
	return nil
}

func (p *Process) signal(signal os.Signal) error {
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// output runs cmd and returns its standard output. An error carries its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}
