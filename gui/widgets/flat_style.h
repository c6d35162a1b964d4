#pragma once

class QStyle;

namespace rdmatgt::gui {

// Fusion, which honours every palette, without its bevels and gradients.
QStyle* makeFlatStyle();

}  // namespace rdmatgt::gui
