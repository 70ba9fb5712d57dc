package cli

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/internal/cluster"
)

// backup saves objects that are about to lose fields, as YAML documents in a file that only its owner can read.
type backup struct {
	path  string
	file  *os.File
	count int
}

// save returns once the object is on disk.
func (b *backup) save(object cluster.Object) error {
	document, err := yaml.JSONToYAML(object.Raw)
	if err == nil && b.file == nil {
		// It appends: after an interruption, the file holds the only copy of what the first run has dropped.
		if b.file, err = os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_SYNC, 0o600); err == nil {
			err = b.file.Chmod(0o600)
		}
	}
	if err == nil {
		_, err = fmt.Fprintf(b.file, "---\n%s", document)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s, so no field was dropped: %w", object.Ref(), err)
	}
	b.count++
	return nil
}

func (b *backup) close() error {
	if b.file == nil {
		return nil
	}
	return b.file.Close()
}
