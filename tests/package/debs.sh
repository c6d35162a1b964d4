# shellcheck shell=bash
# The packages, from outside.

test_lintian_has_no_error_or_warning() {
  lintian --fail-on error,warning "$SHARE"/packages/*.changes
}

test_only_the_gui_depends_on_qt_and_only_the_module_on_ceph() {
  local package depends
  for package in rdmatgt rdmatgt-cli; do
    depends=$(dpkg-deb --field "$SHARE/packages/$package"_*.deb Depends Recommends)
    expect_match "$depends" librdmacm1
    [[ ! $depends =~ qt|rbd|rados|ceph ]] || fail "$package needs: $depends"
  done
  expect_match "$(dpkg-deb --field "$SHARE"/packages/rdmatgt-gui_*.deb Depends)" libqt6charts6
  expect_match "$(dpkg-deb --field "$SHARE"/packages/rdmatgt-rbd_*.deb Depends)" librbd1
}

test_the_packaged_gui_starts() {
  dpkg-deb --extract "$SHARE"/packages/rdmatgt-gui_*.deb .
  expect_match "$(QT_QPA_PLATFORM=offscreen usr/bin/rdmatgt-gui --version)" 'rdmatgt-gui [0-9]'
}
