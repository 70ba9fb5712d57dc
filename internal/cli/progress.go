package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/unjam/unjam/api/v1alpha1"
)

// logInterval is how often progress is written where it goes to a log, and not to a terminal.
const logInterval = 10 * time.Second

// progressBar shows a migration on standard error, with an estimate of the time left. It appears with the first object.
type progressBar struct {
	bar    *progressbar.ProgressBar
	logged time.Time
}

func (p *progressBar) update(progress v1alpha1.Progress) {
	// The total is an estimate until the last page, and the bar must not finish before the migration does.
	total := max(progress.Total, progress.Done+1)
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	if p.bar == nil {
		out := io.Discard
		if terminal {
			out = os.Stderr
		}
		p.logged = time.Now()
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("  Rewriting"), progressbar.OptionSetWidth(25),
			progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(true), progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	if total != p.bar.GetMax64() {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(progress.Done) // A bar that cannot be drawn is no reason to stop a migration.
	if !terminal && time.Since(p.logged) >= logInterval {
		p.logged = time.Now()
		fmt.Fprintf(os.Stderr, "  Rewritten: %d of %d, about %.0fs left.\n", progress.Done, total, p.bar.State().SecondsLeft)
	}
}

func (p *progressBar) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
