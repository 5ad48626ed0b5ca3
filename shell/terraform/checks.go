package terraform

import (
	"encoding/json"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// failedChecks gives nothing for a text that it cannot read, because Terraform calls this part of the format experimental.
func failedChecks(text []byte) (lines []string) {
	var checks []tfjson.CheckResultStatic
	if json.Unmarshal(text, &checks) != nil {
		return nil
	}
	for _, check := range checks {
		for _, instance := range check.Instances {
			if instance.Status != tfjson.CheckStatusFail {
				continue
			}
			var messages []string
			for _, problem := range instance.Problems {
				messages = append(messages, problem.Message)
			}
			lines = append(lines, instance.Address.ToDisplay+": "+strings.Join(messages, " "))
		}
	}
	return lines
}
