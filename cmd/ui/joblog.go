package ui

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"tg/configstack/review"
	"tg/util"
)

// A Service is a CI service whose log tg knows.
type Service int

// The services.
const (
	NoService Service = iota
	GitHub
	GitLab
)

// CI is the job that tg runs in.
type CI struct {
	Service Service
	// Checkout is the folder that the paths of annotations start from.
	Checkout string
	// SummaryPage and CodeQuality are files to write, or "".
	SummaryPage, CodeQuality string
	// Fold puts each unit's output in a section.
	Fold bool
}

// DetectCI reads the variables that the services set. dir is the working directory.
func DetectCI(env util.Env, dir string) CI {
	switch {
	case env.Get("GITHUB_ACTIONS") == "true":
		return CI{Service: GitHub, Checkout: cmp.Or(env.Get("GITHUB_WORKSPACE"), dir), SummaryPage: env.Get("GITHUB_STEP_SUMMARY")}
	case env.Get("GITLAB_CI") == "true":
		return CI{Service: GitLab, Checkout: cmp.Or(env.Get("CI_PROJECT_DIR"), dir)}
	}
	return CI{Checkout: dir}
}

// A jobLog is the two streams under a CI service, which takes some lines as
// commands. Only its own methods can give one. The Terminal's mu guards it.
type jobLog struct {
	service        Service
	stdout, stderr io.Writer
	text           *defuser
	// probe sees what goes to stdout, and token is set while GitHub has been told to obey nothing.
	probe    *defuser
	token    string
	sections int
}

func newJobLog(service Service, stdout, stderr io.Writer) *jobLog {
	return &jobLog{
		service: service, stdout: stdout, stderr: stderr,
		text: &defuser{service: service, to: stderr}, probe: &defuser{service: service},
	}
}

// readerLag is the time that GitHub's runner gets to read one stream before the other is written.
const readerLag = 200 * time.Millisecond

// write leaves stdout as it is, since a script may read it. If it holds a
// command, GitHub is told on stderr to obey none for now.
func (j *jobLog) write(to stream, p []byte) (int, error) {
	if to == toStderr {
		return j.text.Write(p)
	}
	if j.service == GitHub && len(j.probe.defuse(p)) > len(p) && j.token == "" && !isFile(j.stdout) {
		token := rand.Text()
		j.command(j.stderr, "::stop-commands::"+token)
		j.token = token
		time.Sleep(readerLag)
	}
	return j.stdout.Write(p)
}

// obey lets GitHub take commands again.
func (j *jobLog) obey() {
	if token := j.token; token != "" {
		j.token = ""
		time.Sleep(readerLag)
		j.command(j.stderr, "::"+token+"::")
	}
}

// command writes a line that the service is to obey.
func (j *jobLog) command(to io.Writer, line string) {
	j.obey()
	if to == j.stderr && j.text.midLine() {
		_, _ = io.WriteString(j.text, "\n")
	}
	_, _ = io.WriteString(to, line+"\n")
}

// mask returns what tells GitHub to hide a secret, or nil elsewhere.
func (t *Terminal) mask() func(secret string) {
	if t.job == nil || t.job.service != GitHub {
		return nil
	}
	return func(secret string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.job.command(t.job.stderr, "::add-mask::"+strings.ReplaceAll(secret, "\r", "%0D"))
		time.Sleep(readerLag) // The secret may come next on stdout.
	}
}

// section prints a unit's lines, folded. The services keep no order between the
// two streams, so it is all on stdout; or if that must stay clean, it holds only the lines of stderr.
func (j *jobLog) section(title string, started time.Time, onStdout bool, held *transcript) error {
	to := j.stderr
	if onStdout {
		to = j.stdout
	}
	j.sections++
	title = review.OneLine(title)
	start, end := "::group::"+escapeData(title), "::endgroup::"
	if j.service == GitLab {
		name := fmt.Sprintf("tg_%d_%d", started.UnixNano(), j.sections) // A job may run tg many times.
		start = fmt.Sprintf("\x1b[0Ksection_start:%d:%s[collapsed=true]\r\x1b[0K%s", started.Unix(), name, (&defuser{service: GitLab}).defuse([]byte(title)))
		end = fmt.Sprintf("\x1b[0Ksection_end:%d:%s\r\x1b[0K", time.Now().Unix(), name)
	}
	var open bool
	body := &defuser{service: j.service, to: to}
	err := held.replay(func(from stream, p []byte) {
		if from == toStdout && !onStdout {
			_, _ = j.write(toStdout, p)
			return
		}
		if !open {
			j.command(to, start)
			open = true
		}
		_, _ = body.Write(p)
	})
	if open {
		j.command(to, end)
	}
	return err
}

func escapeData(text string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(text)
}

func escapeProperty(text string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeData(text))
}

// A defuser puts a space into whatever a service would take as a command, however it is split between writes.
// For GitHub that is "::" at the start of a line and "##[" anywhere; for GitLab, a section's markers.
type defuser struct {
	service Service
	to      io.Writer
	// tail is the last bytes, and visible counts those of this line that cannot be white space.
	tail    [len("section_start")]byte
	visible int
}

func (d *defuser) Write(p []byte) (int, error) {
	if _, err := d.to.Write(d.defuse(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// midLine is false at the very start too, when tail holds zeros.
func (d *defuser) midLine() bool { return !d.after("\n") && !d.after("\x00") }

func (d *defuser) after(text string) bool { return bytes.HasSuffix(d.tail[:], []byte(text)) }

// completesMarker reports whether c, as the next byte, would end the start of a command.
func (d *defuser) completesMarker(c byte) bool {
	switch d.service {
	case GitHub:
		return c == ':' && d.visible == 1 && d.after(":") || c == '[' && d.after("##")
	case GitLab:
		return c == ':' && (d.after("section_start") || d.after("section_end"))
	}
	return false
}

func (d *defuser) defuse(p []byte) []byte {
	safe := make([]byte, 0, len(p))
	for _, c := range p {
		if d.completesMarker(c) {
			safe = append(safe, ' ')
		}
		safe = append(safe, c)
		copy(d.tail[:], d.tail[1:])
		d.tail[len(d.tail)-1] = c
		if c == '\n' || c == '\r' {
			d.visible = 0
		} else if c > ' ' && c < 0x7f {
			d.visible++
		}
	}
	return safe
}
