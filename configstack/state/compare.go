package state

import (
	"cmp"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"tg/remote"
	"tg/util"
)

// A Relation says whether two units have one state.
type Relation int

// The relations. Maybe means that a doubt leaves it open.
const (
	Maybe Relation = iota
	Same
	Different
)

// Identity returns the location in a form that is == for two ways to one state:
// through symlinks, and with the S3 endpoint that the environment gives.
func (a Answer) Identity() remote.Location {
	endpoint := cmp.Or(a.Env.Get("AWS_ENDPOINT_URL_S3"), a.Env.Get("AWS_S3_ENDPOINT"), a.Env.Get("AWS_ENDPOINT_URL"))
	if a.Backend.Type != "s3" || endpoint == "" || a.Backend.Text("endpoint") != "" {
		return a.Location.ThroughLinks()
	}
	backend := remote.Backend{Type: "s3", Config: map[string]cty.Value{"endpoint": cty.StringVal(endpoint)}} // endpoints.s3 beats it.
	for key, value := range a.Backend.Config {
		if !value.IsNull() {
			backend.Config[key] = value
		}
	}
	return backend.Location("", a.Workspace)
}

// ChooseAlike is false if the hooks that choose the states of two units are given other words, such as each unit's name.
func ChooseAlike(a, b Answer) bool { return a.choosers == b.choosers }

// Compare says whether the configurations of two units name one state.
func Compare(a, b Answer) Relation {
	switch {
	case len(a.Doubts.OfConfiguration())+len(b.Doubts.OfConfiguration()) > 0:
		return Maybe
	case a.Identity() == b.Identity():
		return Same
	}
	return Different
}

// A MovedError says that the configuration names another state than the directory was last initialised for.
type MovedError struct{ From, To remote.Location }

func (e *MovedError) Error() string {
	return fmt.Sprintf(`the state's location has changed:
  from %s
  to   %s
tg will not go on against a state that may be empty. If the change is a mistake, undo it. Otherwise run, in this unit:
  tg init -migrate-state   to copy the state to the new location
  tg init -reconfigure     if the state is there already`, e.From, e.To)
}

// CheckMoved compares a backend with the one that the last init in dir set up.
// It returns a *MovedError if they surely differ, and true if they surely name the same state.
func CheckMoved(backend remote.Backend, dir string, env util.Env) (same bool, err error) {
	remembered, ok, err := remote.RememberedBackend(DataDir(dir, env))
	if err != nil || !ok {
		return false, nil // Terraform reports a record that it cannot read.
	}
	return compareBackends(remembered, backend, dir)
}

func compareBackends(remembered, configured remote.Backend, dir string) (same bool, err error) {
	from, to := remembered.Location(dir, remote.DefaultWorkspace), configured.Location(dir, remote.DefaultWorkspace)
	switch {
	case !from.Certain() || !to.Certain():
		return false, nil
	case from != to:
		return false, &MovedError{from, to}
	}
	// The default workspace's location leaves out the settings that place the others.
	const other = "other"
	return remembered.Location(dir, other) == configured.Location(dir, other), nil
}

// A SharedError says that two units have one state.
type SharedError struct {
	// First and Second are the units' names.
	First, Second string
	Location      remote.Location
	// Remedy is the function that would tell them apart.
	Remedy string
}

func (e *SharedError) Error() string {
	return fmt.Sprintf("%s and %s would share one state, and destroy each other's resources: %s. Give each its own, as with %s.", e.First, e.Second, e.Location, e.Remedy)
}
