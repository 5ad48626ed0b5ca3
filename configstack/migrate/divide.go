package migrate

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tg/config"
)

const stateVersion = 4

// A state is Terraform's state file. What tg has no need to read stays as it was written.
type stateFile struct {
	Version          int                        `json:"version"`
	TerraformVersion string                     `json:"terraform_version"`
	Serial           uint64                     `json:"serial"`
	Lineage          string                     `json:"lineage"`
	Outputs          map[string]json.RawMessage `json:"outputs"`
	Resources        []resource                 `json:"resources"`
}

type resource struct {
	Module    string                       `json:"module,omitempty"`
	Mode      string                       `json:"mode"`
	Type      string                       `json:"type"`
	Name      string                       `json:"name"`
	Each      string                       `json:"each,omitempty"`
	Provider  string                       `json:"provider,omitempty"`
	Instances []map[string]json.RawMessage `json:"instances"`
}

func (r resource) address() string {
	return strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, ".")
}

func parseState(text []byte) (*stateFile, error) {
	var whole stateFile
	if err := json.Unmarshal(text, &whole); err != nil || whole.Version != stateVersion {
		return nil, errors.New(`it is not an unencrypted state of format 4, as "terraform state pull" prints`)
	}
	return &whole, nil
}

// managed returns the addresses of the resources that are not data sources.
func (s *stateFile) managed() (addresses []string) {
	for _, r := range s.Resources {
		if r.Mode != "data" && len(r.Instances) > 0 {
			addresses = append(addresses, r.address())
		}
	}
	return addresses
}

// objects returns what identifies each managed object, by address: its id, or else all its attributes.
func (s *stateFile) objects() map[string]string {
	objects := map[string]string{}
	for _, r := range s.Resources {
		if r.Mode == "data" {
			continue
		}
		for _, instance := range r.Instances {
			var attrs struct {
				ID json.RawMessage `json:"id"`
			}
			if json.Unmarshal(instance["attributes"], &attrs) != nil || attrs.ID == nil || string(attrs.ID) == "null" {
				attrs.ID = instance["attributes"]
			}
			identity, _ := json.Marshal(attrs.ID) // It has been parsed. This drops the indentation.
			objects[fmt.Sprintf("%s[%s]%s", r.address(), instance["index_key"], instance["deposed"])] = string(identity)
		}
	}
	return objects
}

// divideState returns a state for each share. A resource that is in none is an error,
// because nothing would manage it. Data sources that are in none are read again where needed.
func (s *stateFile) divideState(shares []config.Share) ([]*stateFile, error) {
	parts, byModule := make([]*stateFile, len(shares)), map[string]int{}
	for i, share := range shares {
		// The same file gives the same lineage, by which a second split knows what the first has written.
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", s.Lineage, s.Serial, share.Module))
		parts[i] = &stateFile{
			Version: stateVersion, TerraformVersion: s.TerraformVersion, Serial: 1, Outputs: map[string]json.RawMessage{}, Resources: []resource{},
			Lineage: fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]),
		}
		byModule[share.Module] = i
		if share.Module == "" && s.Outputs != nil {
			parts[i].Outputs = s.Outputs
		}
	}
	homeless := &stateFile{}
	for _, r := range s.Resources {
		call, instance := firstModule(r.Module)
		i, found := byModule[instance]
		if j, whole := byModule[call]; whole && !found && !shares[j].Unwrap {
			i, found = j, true
		}
		if !found {
			homeless.Resources = append(homeless.Resources, r)
		} else if r.Mode != "data" || r.Module != "" {
			parts[i].Resources = append(parts[i].Resources, r.movedTo(shares[i], call))
		}
	}
	if addresses := homeless.managed(); len(addresses) > 0 {
		return nil, fmt.Errorf("no unit of this environment would manage these resources:\n  %s\nAdd their modules, or first move or remove them with \"terraform state\"",
			strings.Join(addresses, "\n  "))
	}
	return parts, nil
}

// firstModule returns the start of a module's address, without and with its key.
func firstModule(address string) (call, instance string) {
	path, diags := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos)
	if diags.HasErrors() || len(path) < 2 {
		return address, address
	}
	call = address[:path[1].SourceRange().End.Byte]
	if len(path) > 2 {
		if key, indexed := path[2].(hcl.TraverseIndex); indexed {
			return call, address[:key.SrcRange.End.Byte]
		}
	}
	return call, call
}

// movedTo returns the resource as it is in a unit's state. call is its module's address without a key.
func (r resource) movedTo(share config.Share, call string) resource {
	if share.Unwrap {
		r.Module = strings.TrimPrefix(strings.TrimPrefix(r.Module, share.Module), ".")
		r.Provider = strings.TrimPrefix(r.Provider, call+".")
	}
	inAnotherState := func(address string) bool {
		if call == "" {
			return strings.HasPrefix(address, "module.")
		}
		return !strings.HasPrefix(address, call+".")
	}
	for _, instance := range r.Instances {
		var dependencies []string
		if json.Unmarshal(instance["dependencies"], &dependencies) != nil {
			continue
		}
		dependencies = slices.DeleteFunc(dependencies, inAnotherState)
		if share.Unwrap {
			for i := range dependencies {
				dependencies[i] = strings.TrimPrefix(dependencies[i], call+".")
			}
		}
		instance["dependencies"], _ = json.Marshal(dependencies) // Strings cannot fail.
	}
	return r
}
