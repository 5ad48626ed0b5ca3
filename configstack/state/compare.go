package state

import (
	"fmt"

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

// Compare says whether the configurations of two units name one state.
func Compare(a, b Answer) Relation {
	switch {
	case len(a.Doubts.OfConfiguration())+len(b.Doubts.OfConfiguration()) > 0:
		return Maybe
	case a.Location.ThroughLinks() == b.Location.ThroughLinks():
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
