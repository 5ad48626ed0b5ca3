package config

import (
	"slices"
	"testing"
)

func TestCommandsRunBeforeLaterReads(t *testing.T) {
	const usesStage = "\ndownload_dir = local.stage"
	for name, c := range map[string]struct {
		unit, root string
		// ran is what asking for download_dir runs, and later what Config adds.
		ran, later []string
	}{
		"only earlier locals": {
			unit: "locals {\na = run_cmd(\"a\")\nstage = file(\"stage\")\nz = run_cmd(\"z\")\n}" + usesStage, ran: []string{"a"}, later: []string{"z"},
		},
		"no file is read": {unit: "locals {\na = run_cmd(\"a\")\nstage = \"x\"\n}" + usesStage, later: []string{"a"}},
		"an attribute comes after all locals": {
			unit: includeRoot + "download_dir = file(\"stage\")\nlocals { a = run_cmd(\"a\") }", root: `locals { r = run_cmd("r") }`, ran: []string{"a", "r"},
		},
		"the unit comes before its include": {
			unit: includeRoot + `locals { a = run_cmd("a") }`, root: `locals { stage = file("env/app/stage") }` + usesStage, ran: []string{"a"},
		},
		"in a file that is read": {
			unit: `locals { stage = read_terragrunt_config("../../root.hcl").locals.stage }` + usesStage,
			root: "locals {\nr = run_cmd(\"r\")\nstage = file(\"env/app/stage\")\n}", ran: []string{"r"},
		},
		"a command that needs the file is no cycle": {
			unit: "locals {\na = run_cmd(local.b)\nb = \"${local.stage}!\"\nc = run_cmd(\"c\")\nstage = file(\"stage\")\n}" + usesStage,
			ran:  []string{"c"}, later: []string{"x!"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			world := someOutputs()
			e := evaluateApp(t, map[string]string{"": c.unit, "root.hcl": c.root, "env/app/stage": "x"}, world)
			if placement, err := e.Placement(); err != nil || placement.DownloadDir != "x" || !slices.Equal(world.ran, c.ran) {
				t.Fatalf("got %q, %v, after running %q", placement.DownloadDir, err, world.ran)
			}
			if _, err := e.Config(); err != nil || !slices.Equal(world.ran[len(c.ran):], c.later) {
				t.Errorf("Config gave %v, after running %q", err, world.ran)
			}
		})
	}
}
