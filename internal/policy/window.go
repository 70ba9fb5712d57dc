package policy

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // The image has no time zones of its own.

	cron "github.com/netresearch/go-cron"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/unjam/unjam/api/v1alpha1"
)

type window struct {
	schedule cron.Schedule
	duration time.Duration
}

func compileWindow(given v1alpha1.Window, path *field.Path) (window, field.ErrorList) {
	invalid := func(name, value, detail string) (window, field.ErrorList) {
		return window{}, field.ErrorList{field.Invalid(path.Child(name), value, detail)}
	}
	zone := cmp.Or(given.TimeZone, "UTC")
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
		return invalid("timeZone", zone, "must be an IANA time zone, such as Europe/Berlin")
	}
	if len(strings.Fields(given.Schedule)) != 5 {
		return invalid("schedule", given.Schedule, "must have five fields: minute, hour, day of month, month, day of week")
	}
	schedule, err := cron.ParseStandard("CRON_TZ=" + zone + " " + given.Schedule)
	if err != nil {
		return invalid("schedule", given.Schedule, err.Error())
	}
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return invalid("schedule", given.Schedule, "names a day that never comes")
	}
	return window{schedule, given.Duration.Duration}, nil
}

// opensAt returns the first instant, from the given one on, that lies in a window.
func opensAt(windows []window, from time.Time) time.Time {
	if len(windows) == 0 {
		return from
	}
	earliest := from.AddDate(5, 0, 0) // As far as the parser searches.
	for _, w := range windows {
		// A window that is open now began within the last duration.
		if start := w.schedule.Next(from.Add(-w.duration)); !start.IsZero() && start.Before(earliest) {
			earliest = start
		}
	}
	if earliest.Before(from) {
		return from
	}
	return earliest
}
