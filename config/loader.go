package config

import (
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tg/config/funcs"
	"tg/config/tfcode"
	"tg/util"
)

// The names of a unit's files.
const (
	FileName       = "terragrunt.hcl"
	JSONFileName   = "terragrunt.hcl.json"
	StackFileName  = "terragrunt.stack.hcl"
	ValuesFileName = "terragrunt.values.hcl"
)

// A Unit says where one state's configuration is. All paths are absolute.
type Unit struct {
	// Path is the unit's identity, and decides its cache folder. It need not exist.
	Path string
	// Dir is the real folder that the configuration's relative paths start from.
	Dir string
	// File is the configuration. A plain Terraform folder has none.
	File string
	// Module is NAME or NAME/KEY for a unit of the environment in Dir, and otherwise "".
	Module string
}

// FolderUnit returns the unit that file configures in dir.
func FolderUnit(dir, file string) Unit { return Unit{Path: dir, Dir: dir, File: file} }

// FileIn returns the unit's file in dir, or "" if there is none.
func FileIn(dir string) string {
	for _, name := range []string{JSONFileName, FileName} {
		if path := filepath.Join(dir, name); util.IsFile(path) {
			return path
		}
	}
	return ""
}

// isUnitFile reports whether a path has one of the usual names of a unit's file.
func isUnitFile(path string) bool {
	name := filepath.Base(path)
	return name == FileName || name == JSONFileName
}

// A Loader holds what the evaluations of one run share. It is safe for concurrent use.
type Loader struct {
	listing bool

	// documents holds syntax only: root.hcl has other values for each unit that includes it.
	documents util.Once[string, *body]
	// outlines takes the place of documents for the units' own files, while Listing.
	outlines outlines
	// constantFiles holds the values that are the same for every unit, or cty.NilVal.
	constantFiles  util.Once[*body, cty.Value]
	probes         probes
	stateUsesNoVar stateUsesNoVar
	// library holds the functions that are the same everywhere, and functions all others.
	library   *hcl.EvalContext
	functions map[string]boundFunction

	environments util.Once[string, *envSyntax]
	variables    util.Once[string, map[string]tfcode.Variable]
	code         tfcode.Reader
}

// LoaderOptions are the facts about a run that a Loader needs.
type LoaderOptions struct {
	// ProcessDir is where tg was started, whatever --working-dir says. As in
	// Terragrunt, abspath resolves relative paths from there.
	ProcessDir string
	// ProgramsEnded counts the child processes that have ended so far. Any of them may
	// have changed a file, so the Loader checks its caches whenever the count has grown.
	ProgramsEnded func() int64
	// Listing makes evaluation cheaper for a run that only lists units. Such a run must
	// evaluate each unit once, ask for no inputs, and show no errors but those of Edges.
	Listing bool
}

// NewLoader returns the loader for one run.
func NewLoader(options LoaderOptions) *Loader {
	functions := funcs.Pure()
	functions["abspath"] = funcs.AbsPath(options.ProcessDir)
	return &Loader{
		listing:        options.Listing,
		library:        &hcl.EvalContext{Functions: functions},
		functions:      functionTable(),
		probes:         probes{processes: options.ProgramsEnded, answers: map[string]probe{}},
		stateUsesNoVar: stateUsesNoVar{units: map[Unit]bool{}},
	}
}

// Code returns the run's one reader of Terraform code.
func (l *Loader) Code() *tfcode.Reader { return &l.code }

func (l *Loader) document(path string) (*body, error) {
	doc, err := l.documents.Do(path, func() (*body, error) { return readDocument(path, fileSpec) })
	if doc == nil { // It could not be read, and may be there later.
		l.documents.Forget(path)
	}
	return doc, err
}

func (l *Loader) unitDocument(unit Unit) (*body, error) {
	switch {
	case unit.File == "":
		return &body{spec: fileSpec, at: hcl.Range{Filename: unit.Dir}}, nil
	case l.listing: // It is not needed again, so it is not kept.
		return readDocument(unit.File, fileSpec)
	default:
		return l.document(unit.File)
	}
}
