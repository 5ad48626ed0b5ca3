package workdir

import "testing"

func TestLeaves(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]bool{
		"main.tf": false, "./a/../b": false, "..x": false, "/abs": false, "": false,
		"..": true, "../modules/db": true, "a/../../b": true,
		"../../../no-such-folder/x": false, // It leads out of the cache, and to nothing from the unit.
	} {
		if got := leaves(dir, path); got != want {
			t.Errorf("leaves(%q) = %v", path, got)
		}
	}
}
