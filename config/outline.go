package config

import (
	"bytes"
	"hash/crc32"
	"strings"
	"sync/atomic"

	"tg/config/disk"
	"tg/config/hclfile"
	"tg/util"
)

const (
	// sharedName stands for the unit's file in syntax that serves several units.
	sharedName = "(the unit's file)"
	// maxOutlines bounds the memory that outlines take.
	maxOutlines = 500
)

// outlines holds the syntax of units' files without their inputs, for a run that
// only lists. The units of one kind often differ in nothing else, and parsing is
// most of a listing's work. The key is the text, so an entry cannot go stale.
type outlines struct {
	byText util.Once[string, *body]
	kept   atomic.Int64
	// sightings counts the texts by checksum. One is kept when it comes a second time.
	sightings util.Once[uint32, *atomic.Int32]
}

// of returns the outline of the file at path. It returns nil for JSON, and for a
// file with errors, which must be read whole to report them.
func (o *outlines) of(files *disk.Files, path string) *body {
	text, err := files.Text(path)
	if err != nil || strings.HasSuffix(path, ".json") {
		return nil
	}
	// If the text before them parses, the inputs are no part of a string, a comment or a block.
	text = withoutLastInputs(text)
	shared, err := o.parse(text)
	if err != nil {
		return nil
	}
	own := *shared
	own.at.Filename = path
	return &own
}

func (o *outlines) parse(text []byte) (*body, error) {
	parse := func() (*body, error) {
		file, diags := hclfile.Parse(sharedName, text)
		if diags.HasErrors() {
			return nil, diags
		}
		return checkDocument(file, sharedName, fileSpec)
	}
	count, _ := o.sightings.Do(crc32.ChecksumIEEE(text), func() (*atomic.Int32, error) { return new(atomic.Int32), nil })
	if count.Add(1) == 1 {
		return parse()
	}
	return o.byText.Do(string(text), func() (*body, error) {
		if o.kept.Add(1)%maxOutlines == 0 {
			o.byText.Clear()
		}
		return parse()
	})
}

// withoutLastInputs cuts off a last `inputs = …`. It gives up at any line after
// that which could start a block or an attribute that matters without inputs.
func withoutLastInputs(text []byte) []byte {
	i := bytes.LastIndex(text, []byte("\ninputs = "))
	if i < 0 || bytes.Contains(text[i:], []byte(readConfigName)) { // A file that the inputs read may have dependencies.
		return text
	}
	for line := range bytes.Lines(text[i+1:]) {
		word := bytes.TrimSpace(line)
		word = word[:len(word)-len(bytes.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz_"))]
		if name := string(word); fileSpec.block(name) != nil || name != "inputs" && fileSpec.attr(name) != nil || bytes.Contains(line, []byte("*/")) {
			return text
		}
	}
	return text[:i+1]
}

// placeEdges puts the unit's file name into edges that come from a shared outline. After an error
// it evaluates the whole file, so that the error names that file too.
func (e *Evaluation) placeEdges(edges []Edge, err error) ([]Edge, error) {
	if !e.outlined {
		return edges, err
	}
	if err != nil {
		_, err = e.loader.evaluateWhole(e.ctx, e.unit, e.world).Edges()
	}
	for i := range edges {
		if edges[i].At.Filename == sharedName {
			edges[i].At.Filename = e.unit.File
		}
	}
	return edges, err
}
