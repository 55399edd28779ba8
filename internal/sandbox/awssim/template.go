package awssim

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"strconv"
	"time"
)

// EC2's limits on launch templates.
const (
	maxUserData   = 16 << 10
	maxVersions   = 10_000
	templateQuota = 5000
)

var templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)

// LaunchTemplate is a launch template. Its JSON is what tenon-sandbox prints.
type LaunchTemplate struct {
	ID   string            `json:"id"`
	Name string            `json:"name"`
	Tags map[string]string `json:"tags"`

	createdAt time.Time
	// versions hold each LaunchTemplateData as it was sent.
	versions       []*params
	defaultVersion int
	token          string
}

// LaunchTemplates lists the launch templates.
func (c *Cloud) LaunchTemplates() []LaunchTemplate {
	defer c.lock()()
	return each(sortedValues(c.templates), func(t *LaunchTemplate) LaunchTemplate {
		return LaunchTemplate{ID: t.ID, Name: t.Name, Tags: maps.Clone(t.Tags)}
	})
}

// DeleteLaunchTemplate deletes a template by its ID, as somebody tidying up would.
func (c *Cloud) DeleteLaunchTemplate(id string) {
	defer c.lock()()
	delete(c.templates, id)
}

func (c *Cloud) templateNamed(name string) *LaunchTemplate {
	for _, t := range c.templates {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// findTemplate reads the LaunchTemplateId or LaunchTemplateName of p.
func (c *Cloud) findTemplate(p *params) (*LaunchTemplate, *apiError) {
	id := p.str("LaunchTemplateId")
	name := p.str("LaunchTemplateName")
	if (id == "") == (name == "") {
		return nil, fail("InvalidParameterCombination", "Specify either a launch template ID or a launch template name.")
	}
	t := c.templates[id]
	if name != "" {
		t = c.templateNamed(name)
	}
	if t == nil {
		return nil, templateNotFound(p)
	}
	return t, nil
}

func templateNotFound(p *params) *apiError {
	if name := p.str("LaunchTemplateName"); name != "" {
		return fail("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", name)
	}
	return fail("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", p.str("LaunchTemplateId"))
}

// authorizedTemplate finds the template that a call changes, and checks that it may.
func (c *Cloud) authorizedTemplate(r *request) (*LaunchTemplate, *apiError) {
	t, err := c.findTemplate(r.params)
	if err != nil {
		return nil, err
	}
	return t, c.authorize(r, c.ec2Access("launch-template", t.ID, t.Tags))
}

func (t *LaunchTemplate) version(name string) (int, *apiError) {
	switch name {
	case "$Latest":
		return len(t.versions), nil
	case "$Default":
		return t.defaultVersion, nil
	}
	n, err := strconv.Atoi(name)
	if err != nil || n < 1 || n > len(t.versions) {
		return 0, fail("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version %s for template %s.", name, t.ID)
	}
	return n, nil
}

// checkTemplateData checks as little as EC2 does: most mistakes surface at launch.
func checkTemplateData(data *params) *apiError {
	if data == nil {
		return fail("MissingParameter", "The request must contain the parameter LaunchTemplateData")
	}
	_, err := decodeUserData(data.str("UserData"))
	return err
}

func decodeUserData(encoded string) ([]byte, *apiError) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fail("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	}
	if len(data) > maxUserData {
		return nil, fail("InvalidUserData.Malformed", "User data is limited to %d bytes.", maxUserData)
	}
	return data, nil
}

func (c *Cloud) createTemplate(r *request) (markup, *apiError) {
	name := r.str("LaunchTemplateName")
	data := r.at("LaunchTemplateData")
	tags := r.tagsFor("launch-template")
	if err := cmp.Or(c.authorize(r, c.createAccesses(r.operation, "launch-template", tags)...), checkTemplateData(data), checkTags(nil, tags)); err != nil {
		return "", err
	}
	t := c.templateNamed(name)
	isReplay := t != nil && t.token != "" && t.token == r.str("ClientToken")
	switch {
	case !templateName.MatchString(name):
		return "", fail("InvalidLaunchTemplateName.MalformedException", "A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and the following characters: - ( ) . / _.")
	case t != nil && !isReplay:
		return "", fail("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	case t == nil && len(c.templates) >= cmp.Or(c.cfg.Behavior.MaxTemplates, templateQuota):
		return "", fail("LaunchTemplateLimitExceeded", "You have reached the limit of launch templates.")
	case t == nil:
		t = &LaunchTemplate{
			ID: c.newID("lt"), Name: name, Tags: tags, versions: []*params{data}, defaultVersion: 1,
			createdAt: c.now, token: r.str("ClientToken"),
		}
		c.templates[t.ID] = t
	}
	return el("launchTemplate", t.render()), nil
}

func (c *Cloud) createTemplateVersion(r *request) (markup, *apiError) {
	t, err := c.authorizedTemplate(r)
	err = cmp.Or(err, checkTemplateData(r.at("LaunchTemplateData")))
	if err != nil {
		return "", err
	}
	if len(t.versions) == maxVersions {
		return "", fail("VersionLimitExceeded", "You have reached the limit of versions.")
	}
	data := &params{fields: map[string]*params{}}
	if source := r.str("SourceVersion"); source != "" {
		n, err := t.version(source)
		if err != nil {
			return "", err
		}
		maps.Copy(data.fields, t.versions[n-1].fields)
	}
	maps.Copy(data.fields, r.at("LaunchTemplateData").fields)
	t.versions = append(t.versions, data)
	return el("launchTemplateVersion", t.renderVersion(len(t.versions))), nil
}

func (c *Cloud) modifyTemplate(r *request) (markup, *apiError) {
	t, err := c.authorizedTemplate(r)
	if err != nil {
		return "", err
	}
	n, err := t.version(r.str("SetDefaultVersion"))
	if err != nil {
		return "", err
	}
	t.defaultVersion = n
	return el("launchTemplate", t.render()), nil
}

func (c *Cloud) deleteTemplate(r *request) (markup, *apiError) {
	t, err := c.authorizedTemplate(r)
	if err != nil {
		return "", err
	}
	delete(c.templates, t.ID)
	return el("launchTemplate", t.render()), nil
}
