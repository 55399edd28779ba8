package awssim

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var profileName = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)

// InstanceProfile is an IAM instance profile. Its JSON is what tenon-sandbox prints.
type InstanceProfile struct {
	Name string `json:"name"`
	Path string `json:"-"`
	// Role is empty until one is added.
	Role string            `json:"role"`
	Tags map[string]string `json:"tags"`

	arn       string
	createdAt time.Time
}

// InstanceProfiles lists the instance profiles, except NodeProfile.
func (c *Cloud) InstanceProfiles() []InstanceProfile {
	defer c.lock()()
	list := []InstanceProfile{}
	for _, p := range sortedValues(c.profiles) {
		if p.Name != NodeProfile {
			list = append(list, InstanceProfile{Name: p.Name, Path: p.Path, Role: p.Role, Tags: maps.Clone(p.Tags)})
		}
	}
	return list
}

// AddRole creates a role, or changes whether it has an access entry in the cluster.
func (c *Cloud) AddRole(name string, mayJoin bool) {
	defer c.lock()()
	c.roles[name] = mayJoin
}

func (c *Cloud) seedIAM() {
	c.roles[NodeRole] = true
	c.profiles[NodeProfile] = &InstanceProfile{
		Name: NodeProfile, Path: "/", Role: NodeRole, Tags: map[string]string{}, arn: c.arn("iam", "instance-profile/"+NodeProfile),
		createdAt: c.now.AddDate(-1, 0, 0),
	}
}

// serveIAM answers STS too, which speaks the same protocol.
func (c *Cloud) serveIAM(r *request) (markup, *apiError) {
	switch r.action() {
	case "sts:GetCallerIdentity":
		return join(text("Account", c.account), text("Arn", c.callerARN()), text("UserId", r.accessKey)), nil
	case "iam:CreateInstanceProfile":
		return c.createProfile(r)
	case "iam:ListInstanceProfiles":
		return c.listProfiles(r)
	}
	serve, ok := map[string]func(*request, *InstanceProfile) (markup, *apiError){
		"iam:GetInstanceProfile":            c.getProfile,
		"iam:AddRoleToInstanceProfile":      c.addRoleToProfile,
		"iam:RemoveRoleFromInstanceProfile": removeRoleFromProfile,
		"iam:DeleteInstanceProfile":         c.deleteProfile,
		"iam:TagInstanceProfile":            tagProfile,
	}[r.action()]
	if !ok {
		return "", unknownAction(r)
	}
	name := r.str("InstanceProfileName")
	p := c.profiles[name]
	if p == nil {
		return "", noSuchEntity("Instance Profile " + name)
	}
	if err := c.authorize(r, access{resource: p.arn, resourceTags: p.Tags, requestTags: r.tags("Tags", "member")}); err != nil {
		return "", err
	}
	return serve(r, p)
}

func noSuchEntity(what string) *apiError {
	return fail("NoSuchEntity", "%s cannot be found.", what).withStatus(http.StatusNotFound)
}

func (c *Cloud) createProfile(r *request) (markup, *apiError) {
	p := &InstanceProfile{
		Name: r.str("InstanceProfileName"), Path: cmp.Or(r.str("Path"), "/"), Tags: r.tags("Tags", "member"),
		createdAt: c.now,
	}
	p.arn = c.arn("iam", "instance-profile"+p.Path+p.Name)
	needs := []access{{resource: p.arn, requestTags: p.Tags}}
	if len(p.Tags) > 0 {
		// IAM judges this as if the profile had its tags already.
		needs = append(needs, access{action: "iam:TagInstanceProfile", resource: p.arn, requestTags: p.Tags, resourceTags: p.Tags})
	}
	if err := cmp.Or(c.authorize(r, needs...), checkTags(nil, p.Tags)); err != nil {
		return "", err
	}
	switch {
	case !profileName.MatchString(p.Name) || !strings.HasPrefix(p.Path, "/") || !strings.HasSuffix(p.Path, "/"):
		return "", fail("ValidationError", "The specified value for instanceProfileName or path is invalid.")
	case c.profiles[p.Name] != nil:
		return "", fail("EntityAlreadyExists", "Instance Profile %s already exists.", p.Name).withStatus(http.StatusConflict)
	}
	c.profiles[p.Name] = p
	return c.getProfile(r, p)
}

// listProfiles leaves out tags, as IAM does.
func (c *Cloud) listProfiles(r *request) (markup, *apiError) {
	prefix := cmp.Or(r.str("PathPrefix"), "/")
	if err := c.authorize(r, access{resource: c.arn("iam", "instance-profile"+prefix)}); err != nil {
		return "", err
	}
	all := slices.DeleteFunc(sortedValues(c.profiles), func(p *InstanceProfile) bool { return !strings.HasPrefix(p.Path, prefix) })
	part, next := page(c, all, func(p *InstanceProfile) string { return p.Name }, cmp.Or(r.num("MaxItems"), 100), r.str("Marker"))
	members := each(part, func(p *InstanceProfile) markup { return el("member", c.renderProfile(p)) })
	return join(el("InstanceProfiles", members...), scalar("IsTruncated", next != ""), text("Marker", next)), nil
}

func (c *Cloud) getProfile(_ *request, p *InstanceProfile) (markup, *apiError) {
	return el("InstanceProfile", c.renderProfile(p), iamTags(p.Tags)), nil
}

func (c *Cloud) addRoleToProfile(r *request, p *InstanceProfile) (markup, *apiError) {
	role := r.str("RoleName")
	_, exists := c.roles[role]
	switch {
	case !profileName.MatchString(role):
		return "", fail("ValidationError", "The specified value for roleName is invalid. It must contain only alphanumeric characters and/or the following: +=,.@_-")
	case !exists:
		return "", noSuchEntity("The role with name " + role)
	case p.Role != "":
		return "", fail("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1").withStatus(http.StatusConflict)
	}
	if err := c.authorize(r, c.passRoleAccess(role)); err != nil {
		return "", err
	}
	p.Role = role
	return "", nil
}

func removeRoleFromProfile(r *request, p *InstanceProfile) (markup, *apiError) {
	if role := r.str("RoleName"); role != p.Role {
		return "", noSuchEntity("The role with name " + role)
	}
	p.Role = ""
	return "", nil
}

func (c *Cloud) deleteProfile(_ *request, p *InstanceProfile) (markup, *apiError) {
	if p.Role != "" {
		return "", fail("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.").withStatus(http.StatusConflict)
	}
	delete(c.profiles, p.Name)
	return "", nil
}

func tagProfile(r *request, p *InstanceProfile) (markup, *apiError) {
	added := r.tags("Tags", "member")
	if err := checkTags(p.Tags, added); err != nil {
		return "", err
	}
	maps.Copy(p.Tags, added)
	return "", nil
}

func (c *Cloud) renderProfile(p *InstanceProfile) markup {
	role := el("member", text("RoleName", p.Role), text("Path", "/"), text("Arn", c.arn("iam", "role/"+p.Role)))
	return join(text("InstanceProfileName", p.Name), text("InstanceProfileId", fixedID("AIPA", p.Name)), text("Path", p.Path),
		text("Arn", p.arn), timestamp("CreateDate", p.createdAt), el("Roles", when(p.Role != "", role)))
}

func iamTags(tags map[string]string) markup {
	return el("Tags", each(sortedKeys(tags), func(key string) markup { return el("member", text("Key", key), el("Value", escape(tags[key]))) })...)
}
