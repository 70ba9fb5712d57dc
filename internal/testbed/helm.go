package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const helmVersion = "4.2.0"

// ErrNoHelm is the reason to skip whatever needs Helm.
var ErrNoHelm = errors.New("there is no Helm at hand: put helm or micromamba on the PATH")

// FindHelm downloads Helm from conda-forge, once, if micromamba is installed. Otherwise it takes the one on the PATH.
func FindHelm(ctx context.Context) (string, error) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		if helm, err := exec.LookPath("helm"); err == nil {
			return helm, nil
		}
		return "", ErrNoHelm
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "unjam", "helm-"+helmVersion)
	unlock, err := lockFile(prefix + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()

	binaries := Binaries(filepath.Join(prefix, "bin"))
	if !binaries.has("helm") {
		if _, err := output(exec.CommandContext(ctx, "micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "kubernetes-helm="+helmVersion)); err != nil {
			return "", fmt.Errorf("installing Helm %s from conda-forge: %w", helmVersion, err)
		}
	}
	return binaries.Path("helm"), nil
}

// Helm returns a command that runs a Helm as the administrator. It inherits no environment,
// since Helm takes a server and a storage driver from there too.
func (c *Cluster) Helm(ctx context.Context, helm string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, helm, append([]string{"--kubeconfig", c.Kubeconfig}, args...)...)
	cmd.Env = []string{"HOME=" + c.Dir}
	return cmd
}
