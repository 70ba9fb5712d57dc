package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
)

// dump measures unjam scan --from on one large dump in each form. It needs no control plane.
func dump(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("dump", flag.ExitOnError)
	mebibytes := flags.Int("size", 1024, "size of each dump in MiB, before compression")
	only := flags.String("only", "", "measure only the dumps whose file name has this in it, such as json")
	if err := flags.Parse(args); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "unjam-dump-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := testbed.Build(ctx, dir)
	if err != nil {
		return err
	}

	fmt.Println("| Dump | Size | Objects | Jams | Time | CPU | Peak memory |\n|---|---|---|---|---|---|---|")
	for _, form := range dumpForms {
		if !strings.Contains(form.file, *only) {
			continue
		}
		path := filepath.Join(dir, form.file)
		written, err := writeDump(path, form, *mebibytes<<20)
		if err != nil {
			return err
		}
		start := time.Now()
		process, jams, err := scanDump(ctx, binary, path)
		if err := errors.Join(err, os.Remove(path)); err != nil {
			return err
		}
		if jams != written.stalled {
			return fmt.Errorf("%s has %d stalled rollouts, but unjam found %d jams", form.file, written.stalled, jams)
		}
		fmt.Printf("| %s | %d MiB | %d | %d | %.1f s | %.1f s | %d MiB |\n", form.title, written.bytes>>20, written.objects, jams,
			time.Since(start).Seconds(), (process.UserTime() + process.SystemTime()).Seconds(),
			process.SysUsage().(*syscall.Rusage).Maxrss>>10) // Linux counts KiB.
	}
	return nil
}

func scanDump(ctx context.Context, binary, path string) (process *os.ProcessState, jams int, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, "scan", "--from", path, "-o", "json")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	failure := cmd.Run() // A scan that finds jams exits with a status.
	var found v1alpha1.JamList
	if err := json.Unmarshal(stdout.Bytes(), &found); err != nil {
		return nil, 0, fmt.Errorf("scanning %s: %w\n%s", path, errors.Join(failure, err), &stderr)
	}
	return cmd.ProcessState, len(found.Items), nil
}
