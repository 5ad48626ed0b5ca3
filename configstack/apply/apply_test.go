package apply

import (
	"strings"
	"testing"

	"tg/configstack/review"
	"tg/shell/terraform"
)

func TestPlanFor(t *testing.T) {
	for apply, want := range map[string]string{
		"apply -auto-approve -var=a=b": "plan -var=a=b",
		"destroy -backup=x":            "plan -destroy",
		"apply -destroy -target=a.b":   "plan -target=a.b -destroy",
	} {
		if got := strings.Join(planFor(terraform.Parse(strings.Fields(apply)...)).Args(), " "); got != want {
			t.Errorf("%s: got %s, want %s", apply, got, want)
		}
	}
}

func TestCommandForAPlanFile(t *testing.T) {
	reviewed := &review.Record{Propagated: true, Options: []string{"-var=a=b"}}
	for _, test := range []struct {
		typed  string
		record *review.Record
		want   string
	}{
		{"apply -var=a=b -lock=false", reviewed, "apply -lock=false FILE"},
		{"apply -var=a=other", reviewed, "apply -var=a=other FILE"},
		{"apply -var=a=b", nil, "apply -var=a=b FILE"},
		{"destroy", nil, "apply -destroy FILE"},
		{"show -json", nil, "show -json FILE"},
	} {
		var a applier
		a.job.Command = terraform.Parse(strings.Fields(test.typed)...)
		if got := strings.Join(a.commandFor("FILE", test.record).Args(), " "); got != test.want {
			t.Errorf("%s: got %s, want %s", test.typed, got, test.want)
		}
	}
}
