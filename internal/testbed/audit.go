package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["system:apiserver"]}
- {level: Metadata}
`

// Request is one call to the API server, as its audit log has it.
type Request struct {
	Time time.Time
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// The object's coordinates are empty for a request such as discovery.
	Group, Resource, Subresource, Namespace, Name string

	URI  string
	Code int
}

// IsWrite reports whether the request tried to change something, successfully or not.
func (r Request) IsWrite() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// IsDryRun reports whether the request asked the server to store nothing.
func (r Request) IsDryRun() bool {
	return strings.Contains(r.URI, "dryRun=All")
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s: %d", r.Verb, r.URI, r.Code)
}

// Requests returns what a user, such as OperatorUser, has asked of the API server so far. It needs Options.Audit.
func (c *Cluster) Requests(user string) ([]Request, error) {
	log, err := os.ReadFile(c.auditLog())
	if err != nil {
		return nil, fmt.Errorf("reading the audit log, which needs Options.Audit: %w", err)
	}
	var requests []Request
	for line := range bytes.Lines(log) {
		// The last line may be half written.
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(user)) {
			continue
		}
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("decoding the audit log: %w", err)
		}
		// A watch is logged twice: when it starts and when it ends.
		watchEnded := event.Verb == "watch" && event.Stage == auditv1.StageResponseComplete
		if event.User.Username == user && !watchEnded {
			requests = append(requests, requestOf(&event))
		}
	}
	return requests, nil
}

// Writes is Requests without the reads.
func (c *Cluster) Writes(user string) ([]Request, error) {
	requests, err := c.Requests(user)
	return slices.DeleteFunc(requests, func(r Request) bool { return !r.IsWrite() }), err
}

func requestOf(event *auditv1.Event) Request {
	request := Request{Time: event.RequestReceivedTimestamp.Time, Verb: event.Verb, URI: event.RequestURI}
	if ref := event.ObjectRef; ref != nil {
		request.Group, request.Resource, request.Subresource = ref.APIGroup, ref.Resource, ref.Subresource
		request.Namespace, request.Name = ref.Namespace, ref.Name
	}
	if event.ResponseStatus != nil {
		request.Code = int(event.ResponseStatus.Code)
	}
	return request
}

func (c *Cluster) auditLog() string {
	return filepath.Join(c.Dir, "audit.log")
}
