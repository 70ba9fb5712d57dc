package scale

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// table has a row for each measurement, and a column for each cluster.
type table struct {
	rows, headings []string
	columns        []map[string]string
}

func (t *table) addColumn(heading string) {
	t.headings, t.columns = append(t.headings, heading), append(t.columns, map[string]string{})
}

// set fills in a row of the newest column, and logs it, since a run takes minutes.
func (t *table) set(row, format string, args ...any) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	value := fmt.Sprintf(format, args...)
	t.columns[len(t.columns)-1][row] = value
	log.Printf("%s: %s", row, value)
}

func (t *table) print() {
	fmt.Printf("| | %s |\n|---|%s\n", strings.Join(t.headings, " | "), strings.Repeat("--:|", len(t.headings)))
	for _, row := range t.rows {
		cells := []string{row}
		for _, column := range t.columns {
			cells = append(cells, column[row])
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
}
