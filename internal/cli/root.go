// Package cli holds unjam's commands and their output.
package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs that kubectl accepts name this provider.
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/unjam/unjam/internal/text"
)

// exitError is the exit status of a command that could not do its job.
const exitError = 2

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	if err := newRoot().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "unjam:", text.Line(err.Error(), 2000))
		return exitError
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "unjam",
		Short:         "Find what has jammed a Kubernetes upgrade, say why, and repair it without losing data",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	kube := genericclioptions.NewConfigFlags(true)
	kube.CacheDir = nil
	kube.AddFlags(root.PersistentFlags())
	root.AddCommand(newOperator(kube), newGrant(kube))
	return root
}
