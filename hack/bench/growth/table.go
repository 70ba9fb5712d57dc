package growth

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/unjam/unjam/hack/bench/gauge"
)

const heading = `Each size has the time, the CPU time, the peak memory and the API requests. A ratio in bold is faster growth than the input's.

| Scenario | Jams, objects at 10N | Interface | 1 | N | 10N | 10N/N: time | CPU | memory | requests |
|---|--:|---|--:|--:|--:|--:|--:|--:|--:|`

// suspicious is the ratio above which noise is no longer a likely explanation.
const suspicious = 1.2 * factor

// result is one run.
type result struct {
	elapsed time.Duration
	gauge.Usage
	requests int
	// cutShort says that the run met its limit, so its figures are lower bounds.
	cutShort bool
	err      error
}

// expect fails a run that has not found what was staged.
func (r result) expect(want int, what string, got int, output string) result {
	if r.err == nil && got != want {
		r.err = fmt.Errorf("%d %s, not %d%s", got, what, want, tail(output))
	}
	return r
}

func (r result) String() string {
	figures := fmt.Sprintf("%.2f s, %.2f s, %.0f MiB, %d", r.elapsed.Seconds(), r.CPUSeconds, r.PeakMiB, r.requests)
	switch {
	case r.cutShort:
		return "**cut short** at " + figures
	case r.err != nil:
		return "**failed**"
	default:
		return figures
	}
}

// row is one scenario through one interface. Its counts are those of the largest size.
type row struct {
	scenario      scenario
	face          face
	jams, objects int
	results       []result
}

func (r row) String() string {
	cells := []string{r.scenario.name, fmt.Sprintf("%d, %d", r.jams, r.objects), r.face.name}
	for _, one := range r.results {
		cells = append(cells, one.String())
	}
	if len(r.results) == 3 && r.results[1].err == nil && (r.results[2].err == nil || r.results[2].cutShort) {
		n, large := r.results[1], r.results[2]
		for _, pair := range [][2]float64{
			{large.elapsed.Seconds(), n.elapsed.Seconds()}, {large.CPUSeconds, n.CPUSeconds},
			{large.PeakMiB, n.PeakMiB}, {float64(large.requests), float64(n.requests)},
		} {
			cells = append(cells, ratio(pair[0], pair[1], large.cutShort))
		}
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

func ratio(large, small float64, atLeast bool) string {
	if small == 0 {
		return ""
	}
	cell := fmt.Sprintf("%.1f", large/small)
	if atLeast {
		cell = "≥" + cell
	}
	if large/small > suspicious {
		cell = "**" + cell + "**"
	}
	return cell
}

func (r row) failure() error {
	var errs []error
	for _, one := range r.results {
		if one.err != nil {
			errs = append(errs, fmt.Errorf("%s, %s: %w", r.scenario, r.face, one.err))
		}
	}
	return errors.Join(errs...)
}
