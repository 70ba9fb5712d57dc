package testbed

import "context"

// Unjam returns the path of the unjam binary, which it builds on first use.
func (c *Cluster) Unjam(ctx context.Context) (string, error) {
	c.buildMu.Lock()
	defer c.buildMu.Unlock()
	if c.unjam == "" {
		binary, err := Build(ctx, c.Dir)
		if err != nil {
			return "", err
		}
		c.unjam = binary
	}
	return c.unjam, nil
}

// StartOperator runs "unjam operator" under the shipped ServiceAccount, listening on no port.
// Later flags win, so flags can override either. It does not wait for the operator to be ready.
func (c *Cluster) StartOperator(ctx context.Context, flags ...string) (*Process, error) {
	binary, err := c.Unjam(ctx)
	if err != nil {
		return nil, err
	}
	identity, err := c.OperatorIdentity(ctx)
	if err != nil {
		return nil, err
	}
	return c.startProcess(binary, append([]string{
		"operator",
		"--kubeconfig", identity.Kubeconfig,
		"--metrics-bind-address", "0",
		"--health-probe-bind-address", "0",
	}, flags...)...)
}
