package incident

import (
	"context"

	"github.com/unjam/unjam/internal/testbed/kapp"
)

// Install creates a PackageInstall for a published package of the same name, and waits until it is deployed.
func (s *Stage) Install(ctx context.Context, namespace, name, version string) (*kapp.PackageInstall, error) {
	install := &kapp.PackageInstall{
		ObjectMeta: named(namespace, name),
		Spec: kapp.PackageInstallSpec{
			ServiceAccountName: "installer",
			PackageRef:         kapp.PackageRef{RefName: name, VersionSelection: kapp.VersionSelection{Constraints: version}},
		},
	}
	if err := s.create(ctx, install); err != nil {
		return nil, err
	}
	return install, s.awaitPackage(ctx, install, kapp.ReconcileSucceeded)
}

// Upgrade asks for another version, and waits until the PackageInstall and its App have settled on the given condition.
func (s *Stage) Upgrade(ctx context.Context, install *kapp.PackageInstall, version, outcome string) error {
	if err := s.change(ctx, install, "upgrader", func() { install.Spec.PackageRef.VersionSelection.Constraints = version }); err != nil {
		return err
	}
	return s.awaitPackage(ctx, install, outcome)
}

func (s *Stage) awaitPackage(ctx context.Context, install *kapp.PackageInstall, outcome string) error {
	settled := func(status kapp.Status, generation int64) bool {
		return status.ObservedGeneration == generation && status.Is(outcome)
	}
	// Until it has seen its new spec the App is out of date, and after that the PackageInstall may be.
	if err := s.await(ctx, install, "to be seen", func() bool { return install.Status.ObservedGeneration == install.Generation }); err != nil {
		return err
	}
	app := &kapp.App{ObjectMeta: named(install.Namespace, install.Name)}
	if err := s.await(ctx, app, "to have its App "+outcome, func() bool { return settled(app.Status.Status, app.Generation) }); err != nil {
		return err
	}
	return s.await(ctx, install, "to be "+outcome, func() bool { return settled(install.Status.Status, install.Generation) })
}
