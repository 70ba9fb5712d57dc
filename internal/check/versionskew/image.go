package versionskew

import (
	_ "crypto/sha256" // A digest parses only if its hash is linked in.
	_ "crypto/sha512"
	"fmt"
	"path"

	"github.com/distribution/reference"

	"github.com/unjam/unjam/internal/text"
)

type image struct {
	text string
	// name is the last segment of the path, which a mirror leaves alone.
	name, tag, digest string
}

func parseImage(s string) (image, error) {
	named, err := reference.ParseNormalizedNamed(s)
	if err != nil {
		return image{}, fmt.Errorf("%s is not an image: %w", text.Quote(s), err)
	}
	parsed := image{text: s, name: path.Base(reference.Path(named))}
	if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok {
		parsed.tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		parsed.digest = digested.Digest().String()
	}
	return parsed, nil
}

// firstDifference says which two of the named components run different images, or returns "".
func firstDifference(names []string, found map[string]reading) (difference string, err error) {
	for i, one := range names {
		for _, other := range names[i+1:] {
			a, b := found[one].image, found[other].image
			var same bool
			switch {
			case a.digest != "" && b.digest != "": // Where there is a digest, the runtime ignores the tag.
				same = a.digest == b.digest
			case a.tag != "" && b.tag != "":
				same = a.name == b.name && a.tag == b.tag
			default:
				err = fmt.Errorf("%s runs %s and %s runs %s: a tag cannot be compared with a digest", one, a.text, other, b.text)
				continue
			}
			if !same {
				return fmt.Sprintf("%s and %s must run the same image, but run %s and %s", one, other, a.text, b.text), nil
			}
		}
	}
	return "", err
}
