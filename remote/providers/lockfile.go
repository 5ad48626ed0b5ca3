package providers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"tg/util"
	"tg/util/hcllimit"
)

const lockFileName = ".terraform.lock.hcl"

// A lockFile is the dependency lock file of a cache directory. A missing file reads as an empty one.
type lockFile struct {
	path string
	text []byte
	mode fs.FileMode
	pins map[string]pin // By HOST/NAMESPACE/TYPE.
}

// A pin is the version of a provider, and the packages of it, that a lock file accepts.
type pin struct {
	version string
	hashes  []string
	// list is the source range of the list of hashes. It is empty if there are none.
	list hcl.Range
}

func readLockFile(workDir string) (lockFile, error) {
	lock := lockFile{path: filepath.Join(workDir, lockFileName), pins: map[string]pin{}}
	info, err := os.Stat(lock.path)
	if errors.Is(err, fs.ErrNotExist) {
		return lock, nil
	} else if err != nil {
		return lock, err
	}
	lock.mode = info.Mode().Perm()
	if lock.text, err = os.ReadFile(lock.path); err != nil {
		return lock, err
	}
	if diags := hcllimit.Check(lock.path, lock.text); diags != nil {
		return lock, diags
	}
	file, diags := hclsyntax.ParseConfig(lock.text, lock.path, hcl.InitialPos)
	if diags.HasErrors() {
		return lock, diags
	}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type != "provider" || len(block.Labels) != 1 {
			continue
		}
		var p pin
		if version, ok := block.Body.Attributes["version"]; ok {
			p.version = literal(version.Expr)
		}
		if hashes, ok := block.Body.Attributes["hashes"]; ok {
			items, _ := hcl.ExprList(hashes.Expr) // If this is not a list, Terraform reports it.
			for _, item := range items {
				p.hashes, p.list = append(p.hashes, literal(item)), hashes.Expr.Range()
			}
		}
		lock.pins[block.Labels[0]] = p
	}
	return lock, nil
}

// literal returns a constant string, and "" for any other expression.
func literal(expr hcl.Expression) string {
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.Type() != cty.String || value.IsNull() || !value.IsKnown() {
		return ""
	}
	return value.AsString()
}

// addHashes writes the file with more hashes for some providers, laid out as Terraform does it.
func (l lockFile) addHashes(more map[string][]string) error {
	var changed []pin
	for provider, hashes := range more {
		p := l.pins[provider]
		if len(p.hashes) > 0 && !containsAll(p.hashes, hashes) {
			p.hashes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.hashes, hashes))))
			changed = append(changed, p)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	slices.SortFunc(changed, func(a, b pin) int { return b.list.Start.Byte - a.list.Start.Byte })
	text := string(l.text)
	for _, p := range changed {
		var list strings.Builder
		for _, hash := range p.hashes {
			fmt.Fprintf(&list, "    %s,\n", hclwrite.TokensForValue(cty.StringVal(hash)).Bytes())
		}
		lines := "[\n" + list.String() + "  ]"
		if strings.Contains(text, "\r\n") {
			lines = strings.ReplaceAll(lines, "\n", "\r\n")
		}
		text = text[:p.list.Start.Byte] + lines + text[p.list.End.Byte:]
	}
	return l.write([]byte(text))
}

// write replaces the file's content. If the lock file is a symlink, it stays one.
func (l lockFile) write(text []byte) error {
	path, err := filepath.EvalSymlinks(l.path)
	if err != nil {
		return err
	}
	return util.WriteIfChanged(path, text, l.mode)
}

func containsAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(hash string) bool { return !slices.Contains(have, hash) })
}
