// Package split moves an environment in from the one state that held all of it.
package split

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"tg/config"
	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/remote"
	"tg/shell"
	"tg/shell/terraform"
	"tg/util"
)

// Command is what the units are evaluated for.
const Command = "state"

// A Hand is what one unit gets.
type Hand struct {
	Node *graph.Node
	// Addresses are those of its managed resources, as they will be in its state.
	Addresses []string

	state *state
	// written says that an earlier split of the same file got this far.
	written bool
}

// Deal returns what each unit of the working folder gets of the state in file, in dependency order. It writes no state.
func Deal(ctx context.Context, run *configstack.Run, file string) ([]*Hand, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	whole, err := parseState(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(whole.managed()) == 0 {
		return nil, fmt.Errorf("%s holds no resources; pull the state from before the split", file)
	}
	if run.Index.Modules(run.Index.Root(), nil) == nil {
		return nil, fmt.Errorf("%s is not an environment: it has no module block in a .hcl file, and no backend that calls terragrunt_module_name()", run.Index.Root())
	}
	command := terraform.Parse(Command)
	batch, err := run.Select(ctx, configstack.Selection{Scope: configstack.Modules}, command)
	if err == nil {
		err = batch.Check(ctx)
	}
	if err != nil {
		return nil, err
	}
	nodes := slices.Concat(batch.Queue.Groups()...)
	states, err := whole.deal(util.Map(nodes, func(node *graph.Node) config.Share { return run.Units.Target(ctx, node.Unit, command, nil).Share() }))
	if err != nil {
		return nil, err
	}
	hands := make([]*Hand, len(nodes))
	for i, node := range nodes {
		hands[i] = &Hand{Node: node, Addresses: states[i].managed(), state: states[i]}
	}
	return hands, checkAll(ctx, run, hands)
}

// checkAll finds a unit that is taken before any is written. A split that was cut short may go on.
func checkAll(ctx context.Context, run *configstack.Run, hands []*Hand) error {
	for _, hand := range hands {
		err := run.WithState(ctx, hand.Node, func(session *unit.Session) error { return hand.check(ctx, session) })
		if err != nil && !config.IsUnknown(err) { // Such a unit needs the outputs of another, and is checked in its turn.
			return err
		}
	}
	if !slices.ContainsFunc(hands, func(hand *Hand) bool { return len(hand.Addresses) > 0 && !hand.written }) {
		first := hands[slices.IndexFunc(hands, func(hand *Hand) bool { return hand.written })]
		return fmt.Errorf("this state has been split: %s already has resources, as does each other unit that gets any", first.Node.Name)
	}
	return nil
}

// check fails if the unit has a state of its own, and sets written if it has this one.
func (h *Hand) check(ctx context.Context, session *unit.Session) error {
	text, there, err := session.PullState(ctx)
	switch {
	case errors.Is(err, remote.ErrNoState):
		return nil
	case err != nil:
		return err
	case there.Resources == 0 && (len(there.Outputs) == 0 || len(h.Addresses) == 0): // Nothing would be overwritten.
		return nil
	}
	// A remote backend gives a first state a lineage of its own.
	if old, err := parseState(text); err == nil && (old.Lineage == h.state.Lineage || len(h.Addresses) > 0 && maps.Equal(old.objects(), h.state.objects())) {
		h.written = true
		return nil
	}
	return fmt.Errorf("%s already has resources or outputs in its state, which tg will not overwrite", h.Node.Name)
}

// Write gives each unit its state, in order.
func Write(ctx context.Context, run *configstack.Run, hands []*Hand) error {
	for _, hand := range hands {
		err := run.WithState(ctx, hand.Node, func(session *unit.Session) error {
			if err := hand.push(ctx, session); err != nil {
				return err
			}
			if err := recordOutputs(ctx, session); err != nil {
				run.Log().Warnf("%s has its resources, and will have its outputs after its next apply: %s", hand.Node.Name, err)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w\nThe units before it have their states. Run the same command again to go on", hand.Node.Name, err)
		}
	}
	return nil
}

func (h *Hand) push(ctx context.Context, session *unit.Session) error {
	if err := h.check(ctx, session); err != nil || h.written || len(h.Addresses) == 0 {
		return err
	}
	text, err := json.Marshal(h.state)
	if err != nil {
		return err
	}
	if err := unit.WithStderr(session.Exec(ctx, terraform.Parse("state", "push", "-"), shell.Streams{Stdin: bytes.NewReader(text)})); err != nil {
		return err
	}
	if text, _, err = session.PullState(ctx); err != nil {
		return err
	}
	if back, err := parseState(text); err != nil || len(back.managed()) != len(h.Addresses) {
		return errors.New("the state does not read back as it was written")
	}
	return nil
}
