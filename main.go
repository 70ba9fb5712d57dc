// Command unjam finds what has jammed a Kubernetes upgrade, says why, and repairs it without losing data.
package main

import (
	"os"

	"github.com/unjam/unjam/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
