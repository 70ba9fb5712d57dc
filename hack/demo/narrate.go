package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

const lineWidth = 100

func heading(title string) {
	fmt.Printf("\n\n%s\n%s\n", title, strings.Repeat("─", len(title)))
}

// say prints a paragraph.
func say(format string, args ...any) {
	fmt.Printf("\n%s\n", wrap(fmt.Sprintf(format, args...), ""))
}

// block prints text indented, and otherwise as it is.
func block(text string) {
	fmt.Println()
	for line := range strings.Lines(strings.TrimSpace(text) + "\n") {
		fmt.Print("    ", line)
	}
}

func wrap(text, indent string) string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= lineWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, indent+word)
		}
	}
	return strings.Join(lines, "\n")
}

// show runs kubectl, and prints the command with its output. No argument may contain a space.
func (d *demo) show(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		out, err := d.cluster.Kubectl(ctx, strings.Fields(command)...)
		if err != nil {
			return err
		}
		block("$ kubectl " + command + "\n" + out)
	}
	return nil
}

// showScan prints a scan of a namespace that holds a jam.
func (d *demo) showScan(ctx context.Context, namespace string) error {
	binary, err := d.cluster.Unjam(ctx)
	if err != nil {
		return err
	}
	scan := exec.CommandContext(ctx, binary, "scan", "-n", namespace)
	scan.Env = []string{"KUBECONFIG=" + d.cluster.Kubeconfig}
	out, err := scan.CombinedOutput()
	if scan.ProcessState.ExitCode() != 1 {
		return errors.Join(fmt.Errorf("the scan did not report a jam: %s", out), err)
	}
	block("$ unjam scan -n " + namespace + "\n" + string(out))
	return nil
}
