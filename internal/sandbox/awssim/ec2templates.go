package awssim

import (
	"fmt"
	"slices"
	"strings"
)

func (c *Cloud) describeTemplates(r *request) (markup, *apiError) {
	all := sortedValues(c.templates)
	if names := r.strs("LaunchTemplateName"); len(names) > 0 {
		all = each(names, c.templateNamed)
		if slices.Contains(all, nil) {
			return "", fail("InvalidLaunchTemplateName.NotFoundException", "At least one of the launch templates specified in the request does not exist.")
		}
	}
	l := listing[*LaunchTemplate]{
		set: "launchTemplates", idParam: "LaunchTemplateId", notFound: "InvalidLaunchTemplateId.NotFound", minPage: 1, maxPage: 200,
		id:     func(t *LaunchTemplate) string { return t.ID },
		fields: map[string]func(*LaunchTemplate) string{"launch-template-name": func(t *LaunchTemplate) string { return t.Name }},
		tags:   func(t *LaunchTemplate) map[string]string { return t.Tags },
		render: (*LaunchTemplate).render,
	}
	// A lookup by name or ID is not paged.
	l.alwaysPaged = !r.has("LaunchTemplateName") && !r.has("LaunchTemplateId")
	return l.describe(c, r, all)
}

func (c *Cloud) describeTemplateVersions(r *request) (markup, *apiError) {
	t, err := c.findTemplate(r.params)
	if err != nil {
		return "", err
	}
	var numbers []int
	for _, name := range r.strs("LaunchTemplateVersion") {
		n, err := t.version(name)
		if err != nil {
			return "", err
		}
		numbers = append(numbers, n)
	}
	if len(numbers) == 0 {
		for i := range t.versions {
			numbers = append(numbers, i+1)
		}
	}
	l := listing[int]{
		set: "launchTemplateVersionSet", minPage: 1, maxPage: 200, render: t.renderVersion,
		id: func(n int) string { return fmt.Sprintf("%05d", n) },
	}
	return l.describe(c, r, numbers)
}

func (t *LaunchTemplate) render() markup {
	return join(text("launchTemplateId", t.ID), text("launchTemplateName", t.Name), timestamp("createTime", t.createdAt),
		scalar("defaultVersionNumber", t.defaultVersion), scalar("latestVersionNumber", len(t.versions)), tagSet(t.Tags))
}

func (t *LaunchTemplate) renderVersion(n int) markup {
	return join(text("launchTemplateId", t.ID), text("launchTemplateName", t.Name), timestamp("createTime", t.createdAt),
		scalar("versionNumber", n), scalar("defaultVersion", n == t.defaultVersion), echo("launchTemplateData", t.versions[n-1]))
}

// echo renders a part of a request as EC2's replies spell it, so that a template keeps every field it was given.
func echo(name string, p *params) markup {
	if len(p.fields) == 0 {
		return el(name, escape(p.value))
	}
	if items := p.list(); len(items) > 0 {
		return el(name, each(items, func(item *params) markup {
			if name == "groupSet" {
				return echo("groupId", item)
			}
			return echo("item", item)
		})...)
	}
	return el(name, each(sortedKeys(p.fields), func(field string) markup {
		return echo(replyName(name, field, p.fields[field]), p.fields[field])
	})...)
}

func replyName(parent, field string, value *params) string {
	name := strings.ToLower(field[:min(1, len(field))]) + field[min(1, len(field)):]
	switch {
	case field == "SecurityGroupId" && parent != "launchTemplateData":
		return "groupSet"
	case field == "LicenseSpecification":
		return "licenseSet"
	case value.has("1"):
		return name + "Set"
	}
	return name
}
