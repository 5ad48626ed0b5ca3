package ui

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"tg/util"
)

type formatter struct{ terminal *Terminal }

func (f formatter) Format(entry *logrus.Entry) ([]byte, error) {
	t := f.terminal
	name, _ := entry.Data[util.UnitField].(string)
	if format := t.settings.Format; format != nil {
		level := strings.TrimSuffix(entry.Level.String(), "ing") // Terragrunt says "warn".
		return []byte(format(t, record{entry.Time, level, name, t.present(entry.Message)}) + "\n"), nil
	}
	var line strings.Builder
	if name != "" {
		line.WriteString(t.prefix(name))
	}
	switch entry.Level {
	case logrus.InfoLevel:
	case logrus.WarnLevel:
		line.WriteString(t.paint(yellow, "Warning: "))
	case logrus.DebugLevel, logrus.TraceLevel:
		line.WriteString(t.paint(dim, entry.Time.Format("15:04:05.000")+" debug: "))
	default:
		line.WriteString(t.paint(red, "Error: "))
	}
	line.WriteString(t.present(entry.Message) + "\n")
	return []byte(line.String()), nil
}

// Error prints the error that ends a run, whatever the log level.
func (t *Terminal) Error(err error) {
	line, _ := formatter{t}.Format(&logrus.Entry{Time: time.Now(), Level: logrus.ErrorLevel, Message: err.Error()})
	_, _ = t.Stderr().Write(line)
	t.annotate(err, nil)
}

func (t *Terminal) prefix(name string) string { return t.paint(cyan, "["+name+"]") + " " }

// present returns a message as it is shown: without secrets, and with short paths.
func (t *Terminal) present(message string) string { return t.shorten(t.Secrets.Hide(message)) }

// headline returns the first line of an error. Secrets are hidden first, because one may have several lines.
func (t *Terminal) headline(err error) string { return firstLine(t.Secrets.Hide(err.Error())) }

// shorten makes the paths in a message start from the working directory.
func (t *Terminal) shorten(message string) string {
	dir := t.settings.WorkingDir
	if t.settings.AbsolutePaths || dir == "" || filepath.Dir(dir) == dir {
		return message
	}
	dir += string(filepath.Separator)
	return strings.NewReplacer(" "+dir, " ", "\n"+dir, "\n").Replace(strings.TrimPrefix(message, dir))
}
