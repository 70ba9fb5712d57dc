// Package dist tests what users download: the archive, and the image with the Deployment's arguments.
// The registry is one on loopback, and the base image an empty one.
package dist

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/unjam/unjam/internal/testbed"
	"github.com/unjam/unjam/internal/testbed/incident"
)

const version = "v9.9.9"

func TestDist(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Dist")
}

var (
	bed         *testbed.Cluster
	environment []string
	dist        string
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func run(ctx context.Context, dir string, words ...string) string {
	GinkgoHelper()
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir, command.Env, command.Stderr = dir, environment, GinkgoWriter
	return string(must(command.Output()))
}

var _ = BeforeSuite(func(ctx context.Context) {
	ctrllog.SetLogger(logr.Discard())
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	DeferCleanup(images.Close)
	host := images.Listener.Addr().String()
	Expect(crane.Push(must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})), host+"/base")).To(Succeed())

	dist = GinkgoT().TempDir()
	environment = append(os.Environ(),
		"PATH="+string(must(testbed.FindBinaries(ctx)))+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"KUBECONFIG="+os.DevNull, "VERSION="+version, "DIST="+dist,
		"PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "IMAGE_PLATFORMS=linux/"+runtime.GOARCH,
		"KO_DOCKER_REPO="+host+"/unjam", "KO_DEFAULTBASEIMAGE="+host+"/base",
	)
	run(ctx, must(testbed.Root()), "make", "dist")

	bed = must(testbed.Start(ctx, testbed.Options{}))
	DeferCleanup(bed.Stop)
	environment = append(environment, "KUBECONFIG="+bed.Kubeconfig)
})

var _ = It("has an archive that, unpacked elsewhere, repairs an incident as kubectl's plugin", func(ctx context.Context) {
	archive := fmt.Sprintf("unjam_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	Expect(run(ctx, dist, "shasum", "-a", "256", "--check", "checksums.txt")).To(And(ContainSubstring(archive), ContainSubstring("image.oci.tar")))
	Expect(os.ReadFile(filepath.Join(dist, "unjam.yaml"))).To(ContainSubstring(strings.Fields(run(ctx, dist, "shasum", "-a", "256", archive))[0]))

	home := GinkgoT().TempDir()
	run(ctx, home, "tar", "-xzf", filepath.Join(dist, archive))
	Expect(run(ctx, home, "./unjam", "version")).To(HavePrefix("unjam " + version + " "))
	Expect(os.Symlink("unjam", filepath.Join(home, "kubectl-unjam"))).To(Succeed())
	plugin := func(args string) string { return run(ctx, home, "sh", "-c", `PATH="$PWD:$PATH" kubectl unjam `+args) }
	Expect(plugin("scan --help")).To(And(ContainSubstring("kubectl unjam scan [flags]"), ContainSubstring("  kubectl unjam scan --from")))

	must(must(incident.NewStage(ctx, bed)).BlockedGatewayAPI(ctx, 5))
	Expect(plugin("fix --yes crd/" + incident.ReferenceGrantCRD)).To(ContainSubstring("Resolved 1 of 1"))
	Expect(bed.StoredVersions(ctx, incident.GatewayGroup, "referencegrants")).To(Equal(map[string]int{incident.GatewayGroup + "/v1beta1": 5}))
})

var _ = It("deploys an image whose entry point, with the Deployment's arguments, starts the operator", func(ctx context.Context) {
	if runtime.GOOS != "linux" {
		Skip("the image holds a program for Linux")
	}
	Expect(bed.ApplyFile(ctx, filepath.Join(dist, "install.yaml"))).To(Succeed())
	run(ctx, must(testbed.Root()), "make", "deploy")
	var deployment appsv1.Deployment
	Expect(bed.Client.Get(ctx, client.ObjectKey{Namespace: testbed.OperatorNamespace, Name: "unjam"}, &deployment)).To(Succeed())
	container := deployment.Spec.Template.Spec.Containers[0]
	Expect(container.Image).To(ContainSubstring("@sha256:"))

	image := must(crane.Pull(container.Image))
	config := must(image.ConfigFile()).Config
	Expect(config.User).To(Equal("65532:65532"), "runAsNonRoot needs a number")
	root := GinkgoT().TempDir()
	unpack := exec.CommandContext(ctx, "tar", "-x", "-C", root, "--no-same-owner")
	unpack.Stdin = mutate.Extract(image)
	must(unpack.Output())
	run(ctx, root, "chmod", "-R", "u+w", ".") // Or they could not be removed.

	// The kubelet would expand the variable. Of repeated flags the last counts, which keeps the ports on loopback.
	args := strings.Fields(strings.ReplaceAll(strings.Join(container.Args, " "), "$(POD_NAMESPACE)", deployment.Namespace))
	operator := exec.Command(filepath.Join(root, config.Entrypoint[0]), append(args, "--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0")...)
	operator.Env = []string{"KUBECONFIG=" + must(bed.OperatorIdentity(ctx)).Kubeconfig}
	session := must(gexec.Start(operator, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { Eventually(session.Terminate(), time.Minute).Should(gexec.Exit(0)) })

	Expect(bed.ApplyFile(ctx, "config/samples/report-only.yaml")).To(Succeed())
	must(bed.Kubectl(ctx, "wait", "--for=condition=Ready", "--timeout=1m", "remediationpolicy/report-only"))
	must(bed.Kubectl(ctx, "-n", deployment.Namespace, "get", "lease", "unjam"))
})
