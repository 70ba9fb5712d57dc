package testbed

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Kubectl runs kubectl as the administrator and returns its standard output. An error carries its standard error.
// Relative paths start at the top of the repository, as in the documentation.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.kubectl(ctx, "", args...)
}

// KubectlPath returns the kubectl that matches the cluster's version.
func (c *Cluster) KubectlPath() string {
	return c.binaries.Path("kubectl")
}

// Apply is kubectl apply of YAML documents, with any further flags. It waits until the CRDs among them are served.
func (c *Cluster) Apply(ctx context.Context, manifests string, flags ...string) error {
	// An older kubectl takes whatever starts with a brace for JSON, and so rejects YAML in flow style.
	return c.apply(ctx, "---\n"+manifests, append([]string{"--filename=-"}, flags...)...)
}

// ApplyFile is Apply for a file or a directory.
func (c *Cluster) ApplyFile(ctx context.Context, path string, flags ...string) error {
	return c.apply(ctx, "", append([]string{"--filename", path}, flags...)...)
}

// ApplyModule is ApplyFile for files of a Go module, given as path@version. It applies on the server,
// since other projects' CRDs can be too large for kubectl's annotation.
func (c *Cluster) ApplyModule(ctx context.Context, module string, files ...string) error {
	dir, err := ModuleDir(ctx, module)
	if err != nil {
		return err
	}
	args := []string{"--server-side"}
	for _, file := range files {
		args = append(args, "--filename", filepath.Join(dir, file))
	}
	return c.apply(ctx, "", args...)
}

// Install is Apply for a kustomization, such as "config/default".
func (c *Cluster) Install(ctx context.Context, kustomization string) error {
	return c.apply(ctx, "", "--kustomize", kustomization)
}

func (c *Cluster) apply(ctx context.Context, stdin string, args ...string) error {
	applied, err := c.kubectl(ctx, stdin, append([]string{"apply", "--output=name"}, args...)...)
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(applied) {
		if crd, ok := strings.CutPrefix(name, "customresourcedefinition.apiextensions.k8s.io/"); ok {
			if err := c.WaitForCRD(ctx, crd); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	dir, err := Root()
	if err != nil {
		return "", err
	}
	own := []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.Dir, "kubectl-cache")}
	cmd := exec.CommandContext(ctx, c.KubectlPath(), slices.Concat(own, args)...)
	cmd.Dir = dir
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}
