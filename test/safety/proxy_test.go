package safety

import (
	"bytes"
	"context"
	"io"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/client-go/rest"

	. "github.com/unjam/unjam/internal/testbed/suite"
)

// through returns the flags that make the operator reach the API server through a fault, as its own ServiceAccount.
func through(fault func(w http.ResponseWriter, r *http.Request, server http.Handler)) []string {
	GinkgoHelper()
	server := httputil.NewSingleHostReverseProxy(Must(url.Parse(identity.Config.Host)))
	server.Transport, server.FlushInterval = Must(rest.TransportFor(identity.Config)), -1
	server.ErrorLog = stdlog.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault(w, r, server) }))
	DeferCleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return []string{"--kubeconfig", Must(bed.WriteKubeconfig(&rest.Config{Host: proxy.URL}))}
}

func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
}

// gate lets some of the requests that it selects pass, and makes the rest wait until it is opened.
type gate struct {
	flags   []string
	reached chan struct{}
	open    func()
}

func newGate(ctx context.Context, passing int64, selects func(*http.Request) bool) gate {
	GinkgoHelper()
	opened, open := context.WithCancel(ctx)
	g := gate{reached: make(chan struct{}), open: open}
	reach := sync.OnceFunc(func() { close(g.reached) })
	var seen atomic.Int64
	g.flags = through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if selects(r) && seen.Add(1) > passing {
			// The server notices that its client has gone only once it has read the request.
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			reach()
			select {
			case <-opened.Done():
			case <-r.Context().Done():
				return
			}
		}
		server.ServeHTTP(w, r)
	})
	return g
}
