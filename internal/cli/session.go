package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

const (
	answerTimeout = 5 * time.Second
	// loginTimeout leaves a credential plugin the time to ask a person.
	loginTimeout = 3 * time.Minute
)

var errNoTerminal = errors.New("nothing was changed, since there is no terminal to ask on; give --yes to go ahead unasked")

// session is what all commands share: the cluster that the flags name, and the person at the terminal.
type session struct {
	kube *kubeconfig
	root *cobra.Command
	// program is how unjam was called: by its name, or as kubectl's plugin.
	program []string
	answers *bufio.Scanner
}

// connect returns a client for a cluster that has just answered, so that one that will not gets one clear sentence.
func (s *session) connect(ctx context.Context) (*cluster.Client, error) {
	config, err := s.kube.restConfig()
	if err != nil {
		return nil, err
	}
	config.Dial = (&net.Dialer{Timeout: answerTimeout, KeepAlive: 30 * time.Second}).DialContext
	client, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	timeout := answerTimeout
	if config.ExecProvider != nil {
		timeout = loginTimeout
	}
	greeting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch _, err := client.Resources(greeting, ""); {
	case err == nil || ctx.Err() != nil:
		return client, ctx.Err()
	case apierrors.IsUnauthorized(err):
		return nil, fmt.Errorf("the cluster at %s does not accept your login, which may have expired; log in again", config.Host)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the cluster at %s does not answer; check your network, and the kubeconfig's context", config.Host)
	default:
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return nil, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
}

// command returns an unjam command that, when pasted, reaches the same cluster as the same user.
func (s *session) command(words ...string) string {
	return text.Command(slices.Concat(s.program, words, s.connectionFlags())...)
}

// connectionFlags returns those of kubectl's flags that were given, but for any that hold a credential.
func (s *session) connectionFlags() (words []string) {
	for _, name := range []string{"kubeconfig", "context", "cluster", "user", "server", "as", "as-uid"} {
		if flag := s.root.PersistentFlags().Lookup(name); flag.Changed {
			words = append(words, "--"+name, flag.Value.String())
		}
	}
	for _, group := range s.kube.overrides.AuthInfo.ImpersonateGroups {
		words = append(words, "--as-group", group)
	}
	return words
}

// confirm asks the person at the terminal, unless they have said yes in advance.
func (s *session) confirm(ctx context.Context, yes bool, question string) (bool, error) {
	if yes {
		return true, nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false, errNoTerminal
	}
	if s.answers == nil {
		s.answers = bufio.NewScanner(os.Stdin)
	}
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		s.answers.Scan()
		answer <- strings.ToLower(strings.TrimSpace(s.answers.Text()))
	}()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case given := <-answer:
		return given == "y" || given == "yes", nil
	}
}
