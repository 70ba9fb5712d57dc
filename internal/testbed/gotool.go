package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var root = sync.OnceValues(func() (string, error) {
	dir, err := output(exec.CommandContext(context.Background(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/unjam/unjam"))
	return strings.TrimSpace(dir), err
})

// Root returns the top directory of unjam's source.
func Root() (string, error) {
	return root()
}

// ModuleDir downloads a Go module, given as path@version, and returns its directory.
// That is how other projects' real CRDs are had without copying them here.
func ModuleDir(ctx context.Context, module string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir = os.TempDir() // Outside any module, so that no go.sum is touched.
	out, err := output(cmd)
	if err != nil {
		return "", fmt.Errorf("%w%s", err, out)
	}
	var download struct{ Dir string }
	if err := json.Unmarshal([]byte(out), &download); err != nil {
		return "", fmt.Errorf("locating %s: %w", module, err)
	}
	return download.Dir, nil
}

// Build compiles unjam into dir and returns the binary's path. UNJAM_BINARY names one to use instead.
func Build(ctx context.Context, dir string) (string, error) {
	if binary := os.Getenv("UNJAM_BINARY"); binary != "" {
		return binary, nil
	}
	binary := filepath.Join(dir, "unjam")
	// Leaving out the debug information halves the time to link.
	_, err := goCommand(ctx, "build", "-ldflags=-w", "-o", binary, ".")
	return binary, err
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	dir, err := Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	return output(cmd)
}
