package ci

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tg/util"
)

// The manifest is as a release wrote it, and must never be made anew.
func TestReleasedManifestOpens(t *testing.T) {
	stored, err := os.ReadFile("../../test/testdata/released/v1/selection.json")
	if err != nil {
		t.Fatal(err)
	}
	artifacts := OpenArtifacts(t.TempDir(), util.Env{}.Set(KeyVariable, strings.Repeat("k", minKeyLength)))
	path := filepath.Join(artifacts.dir, manifestName)
	if err := util.WriteOutput(path, stored); err != nil {
		t.Fatal(err)
	}
	manifest, err := artifacts.Manifest()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := manifest.Matrices(), "group-1=[1,2]\ngroup-2=[1]\n"; got != want {
		t.Errorf("its matrices are %q, want %q", got, want)
	}
	if err := artifacts.SaveManifest(manifest); err != nil {
		t.Fatal(err)
	}
	if again, err := os.ReadFile(path); err != nil || string(again) != string(stored) {
		t.Errorf("it was stored as\n%s\nand read as\n%s (%v)", stored, again, err)
	}
}
