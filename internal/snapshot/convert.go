package snapshot

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// syntaxError stands in for the YAML parser's error, which may quote the document.
type syntaxError struct {
	// linesIn is how far into the text the parser got.
	linesIn int
}

func (*syntaxError) Error() string { return "it is not valid YAML" }

// toJSON converts one YAML document as kubectl does.
func toJSON(document []byte) ([]byte, error) {
	if len(document) > maxObject {
		return nil, errTooLarge
	}
	if aliasesExplode(document) {
		return nil, errAliases
	}
	converted, err := yaml.YAMLToJSON(document)
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &line) // Not every error has one.
		return nil, &syntaxError{linesIn: line - 1}
	}
	return converted, nil
}

// definesAnchor asks the parser, since text that looks like an anchor is common within the strings of a ConfigMap.
func definesAnchor(document []byte) bool {
	var root yamlv3.Node
	return len(document) <= maxObject && likeAnchor.Match(document) && yamlv3.Unmarshal(document, &root) == nil && hasAnchor(&root)
}

var likeAnchor = regexp.MustCompile(`&[\w-]+\s`)

func hasAnchor(node *yamlv3.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// aliasesExplode looks before JSON spells every alias out. The parser limits how many values aliases may add, but
// not how long those are.
func aliasesExplode(document []byte) bool {
	if !bytes.ContainsRune(document, '&') || !bytes.ContainsRune(document, '*') {
		return false
	}
	var content any
	if err := yamlv2.Unmarshal(document, &content); err != nil {
		return strings.Contains(err.Error(), "excessive aliasing")
	}
	return textSize(content) > maxObject
}

func textSize(value any) (size int) {
	switch value := value.(type) {
	case string:
		size = len(value)
	case []any:
		for _, element := range value {
			size += textSize(element)
		}
	case map[any]any:
		for key, element := range value {
			size += textSize(key) + textSize(element)
		}
	}
	return size
}
