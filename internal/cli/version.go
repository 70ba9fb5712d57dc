package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker for a release. Otherwise the go command's record of the build says.
var version string

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print unjam's version",
		Example: "  unjam version",
		Args:    cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			build, _ := debug.ReadBuildInfo()
			fmt.Fprintf(command.OutOrStdout(), "unjam %s %s/%s\n", cmp.Or(version, build.Main.Version), runtime.GOOS, runtime.GOARCH)
		},
	}
}
