package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
)

// TerraformPlan is a saved plan as `terraform show -json PLAN` prints it. It holds secrets, so no message may quote it.
type TerraformPlan struct {
	File string
	// JSON is one valid JSON object, in UTF-8 and without a byte-order mark.
	JSON []byte
}

// terraformOutput is a kind of text that Terraform and OpenTofu write.
type terraformOutput int

const (
	notTerraformOutput terraformOutput = iota
	planJSON
	stateJSON
	// stateFile is a state as a backend stores it.
	stateFile
	// damagedJSON begins like a plan or a state, and is not one JSON value.
	damagedJSON
	// planLog is what `terraform plan -json` prints: messages, without the planned values.
	planLog
	// planText is what `terraform plan` and `terraform show` print for people.
	planText
)

const showPlan = "run `terraform plan -out=tfplan`, then `terraform show -json tfplan | tenon plan -f -`"

// whyUnreadable says what the text is and what to run.
func (o terraformOutput) whyUnreadable(options Options) error {
	advice := "to preview a change, " + showPlan
	if !options.TerraformPlans {
		advice = "to read the pools that Terraform has applied, " + FromState
	}
	switch o {
	case planJSON:
		return errors.New("this is the JSON of a saved Terraform plan, for `terraform show -json PLAN | tenon plan -f -`; " + advice)
	case stateJSON:
		return errors.New("this is a Terraform state, which holds no planned change; " + advice)
	case stateFile:
		return errors.New("this is a Terraform state in its stored form; " + advice)
	case planLog:
		return errors.New("this is the log of `terraform plan -json`, which lacks the planned values; " + advice)
	case planText:
		return errors.New("this is a Terraform plan as text for people; " + advice)
	}
	return errors.New("this begins like the JSON of a Terraform plan or state, but it is cut short or has other text around it; " +
		"pass on only what `terraform show -json` prints (with the setup-terraform action, set terraform_wrapper: false)")
}

var (
	// showHead matches how `terraform show -json` begins. A wrapper may have printed lines before it.
	showHead = regexp.MustCompile(`(?m)^\{\s*"format_version":\s*"[0-9.]+",\s*"terraform_version"`)
	logHead  = regexp.MustCompile(`\A\s*\{\s*"@level":[^{]*"@module":\s*"(terraform|tofu)\.ui"`)
	textLine = regexp.MustCompile(`(?m)^(\x1b\[[0-9;]*m)*((Terraform|OpenTofu) will perform the following actions:|No changes\.(\x1b\[[0-9;]*m)* Your infrastructure matches)`)
)

// headBytes is how much of a file is searched for how it begins.
const headBytes = 4096

func head(text []byte) []byte { return text[:min(len(text), headBytes)] }

// present records that a key is there, and keeps nothing of its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

func classifyTerraformOutput(text []byte) terraformOutput {
	if logHead.Match(head(text)) {
		return planLog
	}
	mentionsPlan := bytes.Contains(text, []byte(" will perform the following actions:")) || bytes.Contains(text, []byte(" Your infrastructure matches"))
	mentionsVersion := bytes.Contains(text, []byte(`"format_version"`)) || bytes.Contains(head(text), []byte(`"terraform_version"`))
	if !mentionsPlan && !mentionsVersion {
		return notTerraformOutput
	}
	var keys struct {
		FormatVersion    present `json:"format_version"`
		TerraformVersion present `json:"terraform_version"`
		PlannedValues    present `json:"planned_values"`
		ResourceChanges  present `json:"resource_changes"`
		Values           present `json:"values"`
		Lineage          present `json:"lineage"`
	}
	isObject := json.Unmarshal(text, &keys) == nil
	// An empty state is printed as {"format_version":"1.0"}.
	emptyState := bytes.Count(text, []byte(":")) == 1
	switch {
	case !isObject && showHead.Match(head(text)):
		return damagedJSON
	case !isObject && mentionsPlan && textLine.Match(text):
		return planText
	case bool(keys.FormatVersion && (keys.PlannedValues || keys.ResourceChanges)):
		return planJSON
	case bool(keys.FormatVersion) && (bool(keys.Values) || emptyState):
		return stateJSON
	case bool(keys.TerraformVersion && keys.Lineage):
		return stateFile
	}
	return notTerraformOutput
}

// isZip reports whether data is an archive, as a saved plan is.
func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// whyNotZip names the command for a saved plan, whose first entry is called tfplan.
func whyNotZip(data []byte) error {
	if bytes.Contains(data, []byte("tfplan")) {
		return errors.New("this is a saved Terraform plan in its binary form; run `terraform show -json PLAN | tenon plan -f -`")
	}
	return errors.New("this is a zip archive; unpack it first")
}
