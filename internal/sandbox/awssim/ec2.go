package awssim

func (c *Cloud) serveEC2(r *request) (markup, *apiError) {
	serve, ok := map[string]func(*request) (markup, *apiError){
		"CreateFleet":                    c.createFleet,
		"DescribeInstances":              c.describeInstances,
		"TerminateInstances":             c.terminateInstances,
		"CreateTags":                     c.createTags,
		"DeleteTags":                     c.deleteTags,
		"CreateLaunchTemplate":           c.createTemplate,
		"CreateLaunchTemplateVersion":    c.createTemplateVersion,
		"ModifyLaunchTemplate":           c.modifyTemplate,
		"DeleteLaunchTemplate":           c.deleteTemplate,
		"DescribeLaunchTemplates":        c.describeTemplates,
		"DescribeLaunchTemplateVersions": c.describeTemplateVersions,
		"DescribeImages":                 c.describeImages,
		"DescribeInstanceTypes":          c.describeInstanceTypes,
		"DescribeInstanceTypeOfferings":  c.describeOfferings,
		"DescribeSpotPriceHistory":       c.describeSpotPrices,
		"DescribeAvailabilityZones":      c.describeZones,
		"DescribeSubnets":                c.describeSubnets,
		"DescribeSecurityGroups":         c.describeSecurityGroups,
		"DescribeCapacityReservations":   c.describeReservations,
		"DescribePlacementGroups":        c.describePlacementGroups,
	}[r.operation]
	if !ok {
		return "", unknownAction(r)
	}
	return serve(r)
}
