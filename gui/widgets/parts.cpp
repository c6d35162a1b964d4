#include "gui/widgets/parts.h"

#include <QAction>
#include <QBoxLayout>
#include <QEvent>
#include <QFontDatabase>
#include <QPainter>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSettings>
#include <QSplitter>

#include "gui/models/format.h"
#include "gui/widgets/theme.h"

namespace rdmatgt::gui {

Label::Label(const QString& text, Tone tone, double scale) : m_tone(tone) {
  setTextFormat(Qt::PlainText);
  QFont chosen = font();
  chosen.setBold(tone == Tone::Heading);
  chosen.setPointSizeF(chosen.pointSizeF() * scale);
  setFont(chosen);
  followTheme();
  display(text);
}

void Label::display(const QString& text) { setText(plainLines(text)); }

Label* Label::shrinkable() {
  setMinimumWidth(1);
  return this;
}

Label* Label::wrapped() {
  setWordWrap(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse);
  return shrinkable();
}

void Label::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) followTheme();
  QLabel::changeEvent(event);
}

void Label::followTheme() {
  if (palette().color(QPalette::Active, QPalette::WindowText) == toneColor(m_tone)) return;
  QPalette own;
  own.setColor(QPalette::WindowText, toneColor(m_tone));
  setPalette(own);
}

Card::Card(const QString& title, QWidget* content) : m_body(new QVBoxLayout(this)) {
  m_body->setContentsMargins(1, 2, 1, 2);
  m_body->setSpacing(0);
  if (!title.isEmpty()) {
    m_title = new Label(title, Tone::Heading);
    m_header = new QHBoxLayout;
    m_header->setContentsMargins(kGap, 6, kGap, 7);
    m_header->setSpacing(kGap);
    m_header->addWidget(m_title->shrinkable());
    m_header->addStretch();
    m_body->addLayout(m_header);
  }
  if (content != nullptr) m_body->addWidget(content, 1);
}

void Card::setTitle(const QString& title) { m_title->display(title); }

void Card::paintEvent(QPaintEvent*) {
  QPainter painter(this);
  paintPanel(painter, rect(), palette().base().color(), lineColor());
}

Banner::Banner(const QString& name) : m_label(new Label), m_row(new QHBoxLayout(this)) {
  m_label->setObjectName(name);
  m_row->setContentsMargins(36, 8, kGap, 8);
  m_row->addWidget(m_label->wrapped(), 1);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
  hide();
}

void Banner::display(Tone tone, const QString& text) {
  if (std::exchange(m_tone, tone) != tone) update();
  m_label->display(text);
  setVisible(!text.isEmpty());
}

void Banner::paintEvent(QPaintEvent*) {
  QPainter painter(this);
  const QColor color = hasIcon(m_tone) ? markColor(m_tone) : accentColor();
  paintPanel(painter, rect(), withAlpha(color, 28), withAlpha(color, 130));
  paintToneIcon(painter, QRectF(11, height() / 2.0 - 8, 16, 16),
                hasIcon(m_tone) ? m_tone : Tone::Muted);
}

QWidget* buttonFor(QAction* action) {
  auto* button = new QPushButton;
  const auto follow = [button, action] {
    button->setText(action->text());
    button->setToolTip(action->toolTip());
    button->setAccessibleDescription(action->statusTip());
    button->setEnabled(action->isEnabled());
    button->setCheckable(action->isCheckable());
    button->setChecked(action->isChecked());
    // Showing a widget that has no parent yet would open a window.
    if (button->parent() != nullptr || !action->isVisible())
      button->setVisible(action->isVisible());
  };
  follow();
  QObject::connect(action, &QAction::changed, button, follow);
  QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
  return button;
}

QSplitter* makeSplitter(const QString& name, Qt::Orientation orientation,
                        const QList<QWidget*>& parts, const QList<int>& shares) {
  auto* splitter = new QSplitter(orientation);
  QList<int> sizes;
  for (int index = 0; index < parts.size(); ++index) {
    splitter->addWidget(parts[index]);
    sizes << shares[index] * 1000;
  }
  splitter->setSizes(sizes);
  splitter->restoreState(QSettings().value("splitters/" + name).toByteArray());
  splitter->setChildrenCollapsible(false);
  splitter->setHandleWidth(kGap);
  QObject::connect(splitter, &QSplitter::splitterMoved, splitter, [splitter, name] {
    QSettings().setValue("splitters/" + name, splitter->saveState());
  });
  return splitter;
}

QPlainTextEdit* makeTextView(const QString& name) {
  auto* view = new QPlainTextEdit;
  view->setAccessibleName(name);
  view->setReadOnly(true);
  view->setTabChangesFocus(true);
  view->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  return view;
}

}  // namespace rdmatgt::gui
