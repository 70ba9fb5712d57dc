package grant

import (
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
)

// Print writes objects as YAML documents.
func Print(out io.Writer, objects []runtime.Object) error {
	var printer printers.YAMLPrinter
	for _, object := range objects {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		delete(content, "status") // It is empty, and would be a standing difference to a GitOps tool.
		if err := printer.PrintObj(&unstructured.Unstructured{Object: content}, out); err != nil {
			return err
		}
	}
	return nil
}
