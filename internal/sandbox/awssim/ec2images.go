package awssim

import (
	"slices"
)

func (c *Cloud) describeImages(r *request) (markup, *apiError) {
	id := func(img *Image) string { return img.ID }
	l := listing[*Image]{
		set: "imagesSet", idParam: "ImageId", notFound: "InvalidAMIID.NotFound", id: id, minPage: 5, maxPage: 1000,
		fields: map[string]func(*Image) string{
			"image-id":     id,
			"name":         func(img *Image) string { return img.Name },
			"owner-id":     func(img *Image) string { return img.Owner },
			"owner-alias":  (*Image).ownerAlias,
			"architecture": func(img *Image) string { return ec2Arch(img.Arch) },
			"state":        func(*Image) string { return "available" },
		},
		tags:   func(img *Image) map[string]string { return img.Tags },
		render: (*Image).render,
	}
	owners := r.strs("Owner")
	named := r.strs("ImageId")
	return l.describe(c, r, slices.DeleteFunc(sortedValues(c.images), func(img *Image) bool {
		own := img.Owner == c.account
		if img.Deprecated && !own && !r.flag("IncludeDeprecated") && !slices.Contains(named, img.ID) {
			return true
		}
		return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner string) bool {
			isSelf := owner == "self" && own
			return isSelf || owner == img.Owner || owner == img.ownerAlias()
		})
	}))
}

func (img *Image) ownerAlias() string {
	if img.Owner == eksOwner || img.Owner == bottlerocketOwner || img.Owner == windowsOwner {
		return "amazon"
	}
	return ""
}

func (img *Image) description() string {
	if img.Owner != eksOwner {
		return img.Name
	}
	system := map[Family]string{AL2023: "Amazon Linux 2023", AL2: "Amazon Linux 2"}[img.Family]
	return "EKS-optimized Kubernetes node based on " + system + ", (k8s: " + img.Kubernetes + ".0, containerd: 2.*)"
}

func (img *Image) render() markup {
	disks := img.disks()
	platform := "Linux/UNIX"
	if img.Family == Windows {
		platform = "Windows"
	}
	return join(
		text("imageId", img.ID), text("name", img.Name), text("description", img.description()), text("imageState", "available"),
		text("imageOwnerId", img.Owner), text("imageOwnerAlias", img.ownerAlias()), text("architecture", ec2Arch(img.Arch)),
		timestamp("creationDate", img.CreatedAt), when(img.Deprecated, timestamp("deprecationTime", img.CreatedAt.AddDate(0, 0, 1))),
		when(img.Family == Windows, text("platform", "windows")), text("platformDetails", platform),
		text("rootDeviceType", "ebs"), text("rootDeviceName", disks[0].Device), tagSet(img.Tags),
		set("blockDeviceMapping", disks, func(d Disk) markup {
			return text("deviceName", d.Device) + el("ebs", text("snapshotId", fixedID("snap", img.ID+d.Device)),
				scalar("volumeSize", d.SizeGiB), text("volumeType", d.Type), scalar("encrypted", false), scalar("deleteOnTermination", true))
		}),
	)
}
