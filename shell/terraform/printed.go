package terraform

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tg/util"
)

// A Diagnostic is one error that Terraform printed.
type Diagnostic struct {
	Summary string
	// Message has the lines as they were printed, without the source and the values that Terraform quotes.
	Message string
	// Address is the resource that it is about, and File its place. Either may be "".
	Address, File string
	Line          int
}

// Detail returns the message on one line.
func (d Diagnostic) Detail() string { return strings.Join(strings.Fields(d.Message), " ") }

// A Lock is a state lock that someone else holds. A backend may leave any field empty.
type Lock struct{ ID, Who, Operation, Created string }

// HeldLock reports whether the error is that the state is locked. An error
// that only kept Terraform from asking, such as a denied access, is not.
func (d Diagnostic) HeldLock() (lock Lock, held bool) {
	if d.Summary != "Error acquiring the state lock" {
		return lock, false
	}
	fields := map[string]*string{"ID": &lock.ID, "Who": &lock.Who, "Operation": &lock.Operation, "Created": &lock.Created}
	_, info, held := strings.Cut(d.Message, "Lock Info:")
	for line := range strings.Lines(info) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); fields[name] != nil {
			*fields[name] = strings.TrimSpace(value)
		}
	}
	// The local backend has no details of a lock that another program took.
	return lock, held || strings.Contains(d.Detail(), "resource temporarily unavailable")
}

// Place returns FILE:LINE.
func (d Diagnostic) Place() string { return fmt.Sprintf("%s:%d", d.File, d.Line) }

// message is one line of the output under -json.
type message struct {
	Diagnostic struct {
		Severity, Summary, Detail, Address string
		Range                              struct {
			Filename string
			Start    struct{ Line int }
		}
	}
	Outputs map[string]struct{ Action Action }
}

func parseMessage(line string) (m message, ok bool) {
	return m, strings.HasPrefix(line, `{"@level"`) && json.Unmarshal([]byte(line), &m) == nil
}

// ParseErrors finds the errors in what Terraform printed, for people or under -json.
func ParseErrors(text string) (found []Diagnostic) {
	place := regexp.MustCompile(`^  on (.+?) line (\d+)[,:]`)
	inError := false
	for line := range strings.Lines(util.StripColor(text)) {
		if m, ok := parseMessage(line); ok {
			if d := m.Diagnostic; d.Severity == "error" {
				found = append(found, Diagnostic{d.Summary, d.Detail, d.Address, d.Range.Filename, d.Range.Start.Line})
			}
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		if inFrame, ok := strings.CutPrefix(line, "│"); ok {
			line = strings.TrimPrefix(inFrame, " ")
		}
		if summary, ok := strings.CutPrefix(line, "Error: "); ok {
			found = append(found, Diagnostic{Summary: summary})
			inError = true
			continue
		}
		if strings.HasPrefix(line, "Warning: ") || line == "╵" {
			inError = false
		}
		if !inError {
			continue
		}
		last := &found[len(found)-1]
		if match := place.FindStringSubmatch(line); match != nil && last.File == "" {
			last.File = match[1]
			last.Line, _ = strconv.Atoi(match[2])
		} else if address, ok := strings.CutPrefix(line, "  with "); ok && last.File == "" {
			last.Address = strings.TrimSuffix(address, ",")
		} else if last.Message != "" || line != "" && line[0] != ' ' { // What Terraform quotes is indented, and comes first.
			last.Message += line + "\n"
		}
	}
	for i := range found {
		found[i].Message = strings.TrimSpace(found[i].Message)
	}
	return found
}

// An OutputWatcher learns which outputs a plan changes from what the plan
// prints, which costs no plan file and no second process.
type OutputWatcher struct {
	Changed map[string]Action
	listing bool
}

// Line takes the next line of a plan's stdout.
func (w *OutputWatcher) Line(raw []byte) {
	line := util.StripColor(string(raw))
	if strings.TrimSpace(line) == "Changes to Outputs:" {
		w.Changed, w.listing = map[string]Action{}, true
		return
	}
	if m, ok := parseMessage(line); ok && m.Outputs != nil {
		w.Changed = map[string]Action{}
		for name, output := range m.Outputs {
			if slices.Contains([]Action{Create, Update, Delete}, output.Action) {
				w.Changed[name] = output.Action
			}
		}
		return
	}
	// The parts of a value are indented further than the names.
	if words := strings.Fields(line); w.listing && len(words) > 2 && words[2] == "=" && strings.HasPrefix(line, "  "+words[0]) {
		if action, ok := map[string]Action{"+": Create, "~": Update, "-": Delete}[words[0]]; ok {
			w.Changed[words[1]] = action
		}
	}
}
