# shellcheck shell=bash
# The manual, the examples, and what `cmake --install` puts in place.

install_here() { DESTDIR=$WORK cmake --install "$PROJECT/build/release" --prefix /usr >/dev/null; }

test_every_example_configuration_is_valid() {
  local file
  code_in configuration toml | cut -f2 >from-the-manual.toml
  for file in "$PROJECT"/config/examples/*.toml from-the-manual.toml; do
    expect_match "$("$RDMATGT_BIN/rdmatgt" check "$file")" '# Valid: [1-9]'
  done
}

anchors_of() { # PAGE
  sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_every_link_in_the_manual_leads_somewhere() {
  local page link target
  for page in "$PROJECT"/README.md "$PROJECT"/docs/*.md; do
    while read -r link; do
      target=${page%/*}/${link%%#*}
      [[ $link != '#'* ]] || target=$page
      [[ -e $target ]] || fail "$page: there is no $link"
      [[ $link != *'#'* ]] || grep -qxF "${link#*#}" <(anchors_of "$target") || fail "$page: no $link"
    done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page" || true)
    [[ $page == */README.md ]] || grep -qF "(docs/${page##*/}" "$PROJECT/README.md" ||
      fail "the README does not list $page"
  done
}

test_the_man_pages_render_and_are_indexed() {
  local name
  install_here
  export MANPATH=$WORK/usr/share/man MANWIDTH=80 LC_ALL=C.UTF-8
  for name in rdmatgt{,d,-gui,-sampler,-connect,.toml}; do
    man --warnings "$name" >"$name.txt" 2>warnings
    expect_equal "$(<warnings)" ''
    expect_match "$(lexgrog "$(man -w "$name")")" "\"$name - "
    if grep -E '\]\(|^ *(\||#+ [A-Z]|```)' "$name.txt"; then fail "$name still has Markdown"; fi
  done
  expect_match "$(xargs -d'\n' <rdmatgt.toml.txt | tr -s ' ')" \
    'buffer_memory For data in flight.* Default: "1 GiB"' 'exact name beats a port GUID, which beats "\*"'
}

test_the_cli_page_names_every_command() {
  local command commands
  commands=$("$RDMATGT_BIN/rdmatgt" --complete '')
  expect_match "$commands" status
  for command in $commands; do
    grep -qE "\`(rdmatgt )?${command}[\` ]" "$PROJECT/docs/cli.md" || fail "cli.md lacks $command"
  done
}

test_the_daemons_unit_is_rated_3_or_better() {
  install_here
  systemd-analyze security --offline=true --threshold=30 usr/lib/systemd/system/rdmatgt.service
}

test_the_desktop_files_are_valid() {
  install_here
  desktop-file-validate usr/share/applications/rdmatgt-gui.desktop
  appstreamcli validate-tree --no-net "$WORK"
  [[ -s usr/share/icons/hicolor/scalable/apps/rdmatgt-gui.svg && -x usr/bin/rdmatgt-gui ]]
}
