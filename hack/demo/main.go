// Demo jams a throwaway cluster in five ways that really happened, and shows what unjam does about them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	keep := flag.Bool("keep", false, "keep the cluster for exploring, until Ctrl-C")
	flag.Parse()

	// The stand-in controllers would talk over the narration.
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	if err := run(*keep); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(keep bool) (err error) {
	// The control plane would outlive this process, so every ordinary way to end it has to pass through Stop.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	d := &demo{}
	defer func() {
		if ctx.Err() != nil {
			err = nil // Whatever failed was interrupted.
		}
		if err = errors.Join(err, d.cluster.Stop()); err == nil {
			say("The cluster has been removed.")
		}
	}()

	for _, act := range []func(context.Context) error{d.start, d.jam, d.report, d.repair, d.verify} {
		if err := act(ctx); err != nil {
			return d.explain(err)
		}
	}
	if keep {
		return d.linger(ctx)
	}
	return nil
}

// explain adds the operator's log to an error, since the log goes away with the cluster.
func (d *demo) explain(err error) error {
	if d.operator == nil {
		return err
	}
	return fmt.Errorf("%w\n\nThe operator's log:\n%s", err, d.operator.Logs())
}

func (d *demo) linger(ctx context.Context) error {
	unjam, err := d.cluster.Unjam(ctx)
	if err != nil {
		return err
	}
	heading("Explore")
	say("The cluster and the operator keep running until you press Ctrl-C. In another terminal:")
	block(fmt.Sprintf("export KUBECONFIG=%s\nalias kubectl=%s\nkubectl describe jams\n%s scan", d.cluster.Kubeconfig, d.cluster.KubectlPath(), unjam))
	<-ctx.Done()
	return nil
}
