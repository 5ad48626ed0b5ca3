package stackfile

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"

	"tg/config"
	"tg/configstack/graph"
)

// Clean removes what the stack file in dir has generated. It names the states that it leaves there.
func Clean(log logrus.FieldLogger, index *graph.Index, dir string) error {
	generated := filepath.Join(dir, config.StackDirName)
	if info, err := os.Lstat(generated); err != nil || !info.IsDir() {
		return nil
	}
	states, err := remove(generated)
	noteKept(log, index, states)
	return err
}

func noteKept(log logrus.FieldLogger, index *graph.Index, states []string) {
	for _, state := range states {
		if !strings.HasSuffix(state, ".backup") {
			log.Warnf("kept the state %s", index.Name(state))
		}
	}
}

// remove removes a generated folder, but for the states in it, which it returns. It follows no link.
func remove(dir string) (states []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var more []string
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir():
			more, err = remove(path)
		case entry.Name() == "terraform.tfstate" && filepath.Base(dir) == ".terraform": // It only remembers the backend.
			err = os.Remove(path)
		case isState(path):
			more = []string{path}
		default:
			err = os.Remove(path)
		}
		states = append(states, more...)
		if err != nil {
			return states, err
		}
	}
	if len(states) == 0 {
		err = os.Remove(dir)
	}
	return states, err
}
