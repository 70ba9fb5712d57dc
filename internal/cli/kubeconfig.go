package cli

import (
	"errors"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeconfig is the cluster that kubectl's connection flags name. It does without cli-runtime's ConfigFlags, which
// links in kustomize: with cgo that keeps the linker from dropping unused code, and the operator from staying small.
type kubeconfig struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

func newKubeconfig(flags *pflag.FlagSet) *kubeconfig {
	k := &kubeconfig{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags.StringVar(&k.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "")
	clientcmd.BindOverrideFlags(&k.overrides, flags, clientcmd.RecommendedConfigOverrideFlags(""))
	return k
}

func (k *kubeconfig) loader() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides)
}

// givenNamespace returns the value of -n, which may be empty.
func (k *kubeconfig) givenNamespace() string { return k.overrides.Context.Namespace }

// namespace returns the one that kubectl would use for a named object.
func (k *kubeconfig) namespace() (string, error) {
	namespace, _, err := k.loader().Namespace()
	return namespace, explainEmpty(err)
}

func (k *kubeconfig) restConfig() (*rest.Config, error) {
	config, err := k.loader().ClientConfig()
	return config, explainEmpty(err)
}

func explainEmpty(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured: set KUBECONFIG, or give --kubeconfig")
	}
	return err
}

// mapper knows the plurals and short names that kubectl takes for a kind.
func (k *kubeconfig) mapper() (meta.RESTMapper, error) {
	config, err := k.restConfig()
	if err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(client)
	return restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, nil), nil
}
