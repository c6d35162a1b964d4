#pragma once

#include <QLabel>
#include <QWidget>

#include "gui/models/cell.h"

class QAction;
class QBoxLayout;
class QPlainTextEdit;
class QSplitter;

// Small pieces that every page is made of.
namespace rdmatgt::gui {

constexpr int kGap = 10;

// The only kind of label in the program: it never takes its text for rich text.
class Label : public QLabel {
 public:
  explicit Label(const QString& text = {}, Tone tone = Tone::Plain, double scale = 1);
  void display(const QString& text);
  // Lets a line be cut short where it would widen the window.
  Label* shrinkable();
  Label* wrapped();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void followTheme();

  Tone m_tone;
};

// A framed panel, with a title unless that is empty.
class Card : public QWidget {
 public:
  explicit Card(const QString& title, QWidget* content = nullptr);

  void setTitle(const QString& title);
  QBoxLayout* header() const { return m_header; }
  QBoxLayout* body() const { return m_body; }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  Label* m_title = nullptr;
  QBoxLayout* m_header = nullptr;
  QBoxLayout* m_body;
};

// A tinted line with an icon. It hides while it has no text.
class Banner : public QWidget {
 public:
  explicit Banner(const QString& name);

  void display(Tone tone, const QString& text);
  QBoxLayout* row() const { return m_row; }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  Tone m_tone = Tone::Plain;
  Label* m_label;
  QBoxLayout* m_row;
};

// A button that follows the action's text, tooltip and state.
QWidget* buttonFor(QAction* action);
// It remembers its position under `name`. `shares` is for the first run.
QSplitter* makeSplitter(const QString& name, Qt::Orientation orientation,
                        const QList<QWidget*>& parts, const QList<int>& shares);
// Read-only, in a fixed font, and selectable.
QPlainTextEdit* makeTextView(const QString& name);

}  // namespace rdmatgt::gui
