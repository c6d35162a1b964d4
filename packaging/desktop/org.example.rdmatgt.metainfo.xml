<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.example.rdmatgt</id>
  <name>rdmatgt</name>
  <summary>Watch and administer an SRP, iSER and iSCSI target</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>Apache-2.0 AND GPL-3.0-only</project_license>
  <description>
    <p>
      The console of rdmatgt, a block storage target for RDMA networks. It shows problems with their
      fixes, each session's latency, the RDMA queues and the health of the adapters.
    </p>
    <p>
      It changes volumes, hosts and exports while they are in use, and shows each plan first. It
      reaches a daemon on this machine or through ssh, and opens support bundles.
    </p>
  </description>
  <launchable type="desktop-id">rdmatgt-gui.desktop</launchable>
  <provides>
    <binary>rdmatgt-gui</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
